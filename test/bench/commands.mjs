// How long the commands take to start.
import assert from 'node:assert/strict';
import { medians, report, shown } from './report.mjs';

export async function commands(rig) {
  const service = await rig.serve();
  rig.write('bin/claude', '#!/bin/sh\n', 0o755);
  const targets = { '--help': 3, 'status --line': 4.5, 'launch claude': 10 };
  const starts = Object.keys(targets).map((words) => () => rig.start(words.split(' ')));
  const [bare, ...ours] = await medians([() => rig.spawn(rig.node, ['-e', '0']), ...starts], 2, 15, async (start) => {
    const begun = performance.now();
    assert.equal(await start().ended, 0);
    return performance.now() - begun;
  });
  for (const [at, [words, target]] of Object.entries(targets).entries())
    report(`\`${words}\``, `${shown(ours[at])} ms, \`node -e 0\` ${shown(bare)} ms`, [
      'of `node -e 0`',
      ours[at] / bare,
      '≤',
      target,
    ]);
  await service.crash();
}
