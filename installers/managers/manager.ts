import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { ourCommand } from '../../src/base/advice.js';
import { BridgeError } from '../../src/base/errors.js';

export type ManagerName = 'systemd' | 'launchd' | 'background';

export interface ProcessState {
  pid: number | undefined;
  /** It has exited, and will not be started again. */
  gaveUp: boolean;
}

/** systemd, launchd, or a plain background process. */
export interface Manager {
  name: ManagerName;
  /** The unit or the plist. */
  definition: { file: string; text: string } | undefined;
  /** The commands that `activate` runs, for a dry run to show. */
  activation: string[][];
  isAvailable(): Promise<boolean>;
  isEnabled(): Promise<boolean>;
  state(): Promise<ProcessState>;
  /** Enables the service and starts it anew, from the definition on disk. */
  activate(): Promise<void>;
  /** Stops and disables the service, and removes its definition. */
  remove(): Promise<void>;
  start(): Promise<void>;
  stop(): Promise<void>;
  /** The command that prints the log. */
  logCommand(lines: number, follow: boolean): string[];
}

export interface CommandResult {
  status: number;
  stdout: string;
  stderr: string;
}

/** Runs a program with no shell. One that is missing gives status 127. */
export function attempt([program = '', ...args]: string[]): Promise<CommandResult> {
  return new Promise((resolve) => {
    execFile(program, args, { timeout: 90_000 }, (error, stdout, stderr) => {
      const failure = typeof error?.code === 'number' ? error.code : 127;
      const status = error ? failure : 0;
      resolve({ status, stdout, stderr: stderr || (status === 127 ? `${program} did not run` : '') });
    });
  });
}

export function commandFailed(command: string[], { status, stderr }: CommandResult): BridgeError {
  const reason = `\`${command.join(' ')}\` failed with status ${status}.`;
  return new BridgeError('command_failed', reason, `Run ${ourCommand('doctor')}.`, { quote: stderr.trim() });
}

export async function run(command: string[]): Promise<void> {
  const outcome = await attempt(command);
  if (outcome.status) throw commandFailed(command, outcome);
}

/** Runs a program on the user's terminal, and returns its status. */
export async function runAttached([program = '', ...args]: string[]): Promise<number> {
  // These come first, since the child can print, and so bring on a signal, before the next line runs.
  for (const signal of ['SIGTERM', 'SIGINT', 'SIGHUP']) process.once(signal, () => child.kill());
  const child = spawn(program, args, { stdio: ['ignore', 'inherit', 'inherit'] });
  const [status] = await once(child, 'exit');
  return status ?? 0;
}

export function tailCommand(file: string, lines: number, follow: boolean): string[] {
  return ['tail', '-n', String(lines), ...(follow ? ['-F'] : []), file];
}
