// npm run demo [-- hi | --dashboard]. The real product runs against scripted stand-ins.
import { Rig } from '../support/rig.mjs';
import { dashboard } from './dashboard.mjs';
import { hi } from './hi.mjs';
import { provider } from './provider.mjs';

const demo = { provider, hi, '--dashboard': dashboard }[process.argv[2] ?? 'provider'];
if (!demo) {
  console.error('Usage: npm run demo [-- hi | --dashboard]');
  process.exit(2);
}
const rig = await Rig.create();
try {
  await demo(rig);
} finally {
  await rig.close();
}
