import { describe, expect } from 'vitest';
import { eventually } from '../support/rig.mjs';
import { test } from '../support/test.mjs';

describe.concurrent('launch', () => {
  /** A client that asks once with the key of its launch, and once as another program would. */
  function fakeCopilot(rig) {
    const ask = (key) =>
      `curl -s ${rig.url}/v1/responses -H 'content-type: application/json' -H "authorization: Bearer ${key}" -d '{"model":"fable-5","input":"Hi"}' >/dev/null`;
    rig.write('bin/copilot', `#!/bin/sh\n${ask('$COPILOT_PROVIDER_API_KEY')}\n${ask('local')}\n`, 0o755);
  }

  test('counts its own turns alone, by project, and says so only on a terminal', async ({ rig }) => {
    fakeCopilot(rig);
    await rig.serveHere();
    expect((await rig.run(['launch', 'copilot'])).all).toBe('');
    const command = [rig.node, `${rig.root}/dist/installers/cli.js`, 'launch', 'copilot'];
    rig.write('other/file', '');
    const terminal = rig.spawn(
      'python3',
      ['-c', 'import pty, sys; pty.spawn(sys.argv[1:])', ...command],
      {},
      rig.path('other'),
    );
    await terminal.ended;
    expect(terminal.all).toMatch(/took 1 turn\. Cost: \$0\.50.*hyperagent-svc launch copilot -- --continue/s);
    expect((await rig.json(['usage', '--by', 'project'])).usage).toMatchObject([
      { project: rig.home, turns: 1, cost_usd: 0.5 },
      { project: rig.path('other'), turns: 1 },
      { project: null, turns: 2 },
    ]);
  });

  test('says that the session is over before it opens the client', async ({ rig, standIn }) => {
    rig.write('bin/copilot', '#!/bin/sh\necho opened >&2\n', 0o755);
    standIn.session = 'another';
    await rig.serveHere();
    await eventually(async () => (await rig.health()).session === 'expired');
    expect((await rig.run(['launch', 'copilot'])).all).toMatch(/session has expired.*opened/s);
  });
});
