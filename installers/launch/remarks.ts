// What `launch` says before and after the client has the terminal.
import { ourCommandLine } from '../../src/base/advice.js';
import { tryOr } from '../../src/base/errors.js';
import { countOf } from '../../src/base/plural.js';
import { pollFor, SECOND, sleep } from '../../src/base/time.js';
import type { Bridge } from '../../src/bridge.js';
import type { Launcher } from '../../src/set-up/launcher.js';
import { readFaults } from '../../src/status/faults.js';
import { costOfTotals } from '../../src/status/wording.js';
import type { Totals } from '../../src/turns/usage-report.js';
import { remark } from '../terminal.js';

/** A client may clear the screen as it starts. */
const READING_MS = 3 * SECOND;
const LAST_COST_MS = 1.5 * SECOND;

/** Names what is known to stop the first turn, or soon will. */
export async function warnOfFaults(bridge: Bridge): Promise<void> {
  const faults = readFaults(bridge).filter(({ name, result }) => result === 'fail' || name === 'credit');
  for (const { detail, fix } of faults) remark(`${detail} ${fix}`);
  if (faults.length && process.stderr.isTTY) await sleep(READING_MS);
}

/** The client's own hint on how to resume would leave the bridge, and send the session to the user's own provider. */
export async function sumUp(
  { usage, accountStatus }: Bridge,
  launchId: string,
  program: string,
  { resumeArgs }: Launcher,
): Promise<void> {
  const read = (): Totals | undefined | null => tryOr(null, () => usage.ofLaunch(launchId));
  if (accountStatus.route() === 'session') await pollFor(LAST_COST_MS, () => !read()?.turns_without_cost);
  const totals = read();
  if (totals) remark(`This launch took ${countOf(totals.turns, 'turn')}. Cost: ${costOfTotals(totals)}.`);
  else if (totals === undefined) remark('This launch took 0 turns.');
  const command = ourCommandLine(`launch ${program}`);
  if (resumeArgs) remark(`To resume on Hyperagent: ${command} -- ${resumeArgs}`);
}
