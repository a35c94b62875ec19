import { RUNNING } from '../../src/base/package-info.js';
import type { Bridge } from '../../src/bridge.js';
import { type Check, diagnosisOf } from '../../src/status/check.js';
import { EXIT } from '../exit.js';
import { diagnose } from '../health/doctor.js';
import { runLive, withoutHome } from '../health/live.js';
import { remark, say, sayJson } from '../terminal.js';

export async function runDoctor(
  bridge: Bridge,
  flags: { json: boolean; live: boolean; all?: boolean },
): Promise<number> {
  let { checks } = await diagnose(bridge);
  // With a setting left at its default, a turn could go to the wrong account or past a cap.
  const live = flags.live && !bridge.settings.fault ? await runLive(bridge, flags.all ?? false, remark) : undefined;
  if (live) {
    // The JSON goes into public bug reports, and the usual checks name the user's files, agents and spending.
    const own = flags.json ? checks.map(({ name, result }) => ({ name, result, detail: '' })) : checks;
    checks = [...own, ...live.checks].map((check: Check) => ({
      ...check,
      detail: withoutHome(check.detail),
      fix: check.fix && withoutHome(check.fix),
    }));
  }
  const diagnosis = diagnosisOf(checks);
  if (flags.json) sayJson({ ...diagnosis, ...(live && { version: RUNNING.version, shapes: live.shapes }) });
  else {
    say(`hyperagent-svc ${RUNNING.version} on ${process.platform}`);
    for (const { name, result, detail, fix } of checks)
      say(`${result.padEnd(4)}  ${name}: ${detail}${fix ? `\n      fix: ${fix}` : ''}`);
  }
  return diagnosis.ok ? EXIT.ok : EXIT.failed;
}
