import { BridgeError, type ErrorCode } from '../src/base/errors.js';
import { redact } from '../src/base/secrets.js';

export const EXIT = { ok: 0, failed: 1, usage: 2, notRunning: 3, partlyInstalled: 4, badSettings: 78 } as const;

/** Runs a command to its end and exits. This is the one place where an error becomes terminal output. */
export async function exitWith(
  command: () => Promise<unknown>,
  badSettingsStatus: number = EXIT.badSettings,
): Promise<never> {
  let status: number;
  try {
    const result = await command();
    status = typeof result === 'number' ? result : EXIT.ok;
  } catch (thrown) {
    const error = BridgeError.from(thrown);
    process.stderr.write(`hyperagent-svc: ${redact(error.message)}\n`);
    const statusOf: Partial<Record<ErrorCode, number>> = { bad_settings: badSettingsStatus, bad_request: EXIT.usage };
    status = statusOf[error.code] ?? EXIT.failed;
  }
  // Output to a pipe would be cut off by the exit.
  for (const stream of [process.stdout, process.stderr]) await new Promise((done) => stream.write('', done));
  process.exit(status);
}
