import { expect } from 'vitest';
import { cookieRow, eventually } from '../support/rig.mjs';
import { test } from '../support/test.mjs';

test.concurrent("the sign-in route's threads show in status, and go once there are cookies", async ({
  rig,
  standIn,
}) => {
  await rig.use('official');
  const { clock } = await rig.serveQuickly({ HYPERAGENT_THREAD_IDLE_SECONDS: '0' });
  await rig.ask('Hi');
  await eventually(async () => (await rig.json(['status'])).threads_left === 1);
  expect((await rig.run(['status'])).out).toContain('1 of the sign-in route stay');
  rig.write(rig.cookies, cookieRow(standIn.session));
  await clock.windUntil(
    eventually(() => !standIn.threads.size),
    1000,
  );
});

test.concurrent('one that is too old to tell whether the user has gone on in it is never deleted', async ({
  rig,
  standIn,
}) => {
  const { id } = standIn.addThread();
  const { bridge } = await rig.serveQuickly();
  await bridge.store.write(() => bridge.providerThreads.leaveForCookies(id));
  await eventually(() => !bridge.providerThreads.countLeft() && !bridge.providerThreads.count());
  expect(standIn.liveThreads).toHaveLength(1);
});
