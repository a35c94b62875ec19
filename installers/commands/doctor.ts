import { RUNNING } from '../../src/base/package-info.js';
import type { Bridge } from '../../src/bridge.js';
import { diagnosisOf } from '../../src/status/check.js';
import { EXIT } from '../exit.js';
import { diagnose } from '../health/doctor.js';
import { liveChecks, withoutHome } from '../health/live.js';
import { remark, say, sayJson } from '../terminal.js';

export async function runDoctor(bridge: Bridge, { json, live }: { json: boolean; live: boolean }): Promise<number> {
  let { checks } = await diagnose(bridge);
  // With a setting left at its default, a turn could go to the wrong account or past a cap.
  if (live && !bridge.settings.fault) {
    checks = [...checks, ...(await liveChecks(bridge, remark))];
    checks = checks.map((check) => ({
      ...check,
      detail: withoutHome(check.detail),
      fix: check.fix && withoutHome(check.fix),
    }));
  }
  const diagnosis = diagnosisOf(checks);
  if (json) sayJson(diagnosis);
  else {
    say(`hyperagent-svc ${RUNNING.version} on ${process.platform}`);
    for (const { name, result, detail, fix } of checks)
      say(`${result.padEnd(4)}  ${name}: ${detail}${fix ? `\n      fix: ${fix}` : ''}`);
  }
  return diagnosis.ok ? EXIT.ok : EXIT.failed;
}
