import { once } from 'node:events';
import { sleep } from '../support/rig.mjs';
import { fillBooks } from '../support/sample-books.mjs';

export async function dashboard(rig) {
  await rig.run(['budget', '--usd', '50']);
  fillBooks(rig, 900);
  rig.standIn.script = () => sleep(15_000, 'OK', { ref: false });
  await rig.serve();
  await rig.run(['dashboard'], { env: { DISPLAY: process.env.DISPLAY, WAYLAND_DISPLAY: process.env.WAYLAND_DISPLAY } });
  console.log(`The dashboard is at ${rig.url}/ with SCRIPTED data. Press Ctrl-C to end it.`);
  const ask = () => rig.ask('Hi', {}, { userAgent: 'demo/1' });
  const timer = setInterval(ask, 30_000);
  void ask();
  await Promise.race([once(process, 'SIGINT'), once(process, 'SIGTERM')]);
  clearInterval(timer);
}
