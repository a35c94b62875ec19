import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { SYSTEM_CLOCK } from '../../base/clock.js';
import { BridgeError, tryOr } from '../../base/errors.js';
import { isLocked } from '../../base/file-lock.js';
import { readIfExists, readVersionedJson, versionedJson, writeAtomically } from '../../base/files.js';
import { CLI_FILE, PACKAGE_ROOT } from '../../base/package-info.js';
import { endProcess, signalProcess } from '../../base/processes.js';
import { rememberSecret } from '../../base/secrets.js';
import { pollFor, SECOND } from '../../base/time.js';
import type { HiSettings } from '../settings.js';
import type { ReplyRoute, StateFile } from '../state.js';
import { configSchema, type HostAdapter, type ReceiverConfig } from './config.js';

const CONFIG_NAME = 'hi-agent-receiver.json';
const INHERITED_VARIABLES = /^(?:PATH|HOME|TZ|NODE_EXTRA_CA_CERTS|https_proxy|no_proxy)$/i;

/**
 * Starts and stops the receiver's process. The receiver writes its own pid, and that is trusted only while its lock is
 * held, so no other process is ever signalled. Hold the install lock to call what changes it.
 */
export class Supervisor {
  constructor(
    private readonly state: StateFile,
    private readonly settings: HiSettings,
  ) {}

  runningPid(): number | undefined {
    if (!isLocked(this.state.runtimeFile('receiver'))) return undefined;
    return Number(readIfExists(this.state.runtimeFile('receiver.pid'))) || undefined;
  }

  /** Undefined if there is no file, or if another program wrote it. */
  config(): ReceiverConfig | undefined {
    const file = this.#configFile();
    const config = tryOr(undefined, () => readVersionedJson(file, configSchema));
    if (config) rememberSecret(config.host_adapter.bearer_token);
    return config;
  }

  /** Restarts the receiver only if its configuration changes. Its progress is in the state file, and stays. */
  async apply(adapter: HostAdapter, route: ReplyRoute): Promise<'started' | 'restarted' | 'unchanged'> {
    const { profile, stateDir, baseUrl } = this.settings;
    const source = { kind: 'hi_mcp_profile', profile, state_dir: stateDir };
    const text = versionedJson(
      configSchema.parse({ identity_source: source, platform_base_url: baseUrl, host_adapter: adapter, route }),
    );
    const file = this.#configFile();
    const wasRunning = this.runningPid() !== undefined;
    if (wasRunning && readIfExists(file)?.toString() === text) return 'unchanged';
    await this.stop();
    writeAtomically(file, text);
    await this.#start(file);
    return wasRunning ? 'restarted' : 'started';
  }

  async restartIfDead(): Promise<void> {
    const isDown = (): boolean => this.config()?.platform_base_url === this.settings.baseUrl && !this.runningPid();
    if (isDown())
      await this.state.locked(
        'install',
        async () => isDown() && this.state.read().identity && this.#start(this.#configFile()),
      );
  }

  /** Ends once the process has exited. */
  async stop(): Promise<void> {
    const isGone = (): boolean => !isLocked(this.state.runtimeFile('receiver'));
    const pid = this.runningPid();
    if (!(await endProcess(() => this.runningPid(), isGone, 10 * SECOND))) {
      const reason = 'The receiver has not exited, so nothing was changed.';
      throw new BridgeError('command_failed', reason, 'End it, and call again.');
    }
    // Node frees the lock a moment before its process ends. The wait is short, since a zombie keeps its pid.
    if (pid) await pollFor(SECOND, () => !signalProcess(pid, 0));
  }

  async remove(): Promise<void> {
    await this.stop();
    fs.rmSync(this.#configFile(), { force: true });
  }

  /** Profiles may share a folder. The first uses hi-agent-receiver.json, and later ones add their name to that. */
  #configFile(): string {
    const { stateDir, profile } = this.settings;
    const usual = path.join(stateDir, CONFIG_NAME);
    const own = path.join(stateDir, `hi-agent-receiver.${profile}.json`);
    const holder = /"profile"\s*:\s*"([^"]*)"/.exec(readIfExists(usual)?.toString() ?? '')?.[1] ?? profile;
    return holder === profile && !fs.existsSync(own) ? usual : own;
  }

  async #start(file: string): Promise<void> {
    fs.rmSync(this.state.runtimeFile('receiver.pid'), { force: true });
    await this.state.updateInstallation({ receiver_config_path: file, receiver_last_error: null });
    const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => INHERITED_VARIABLES.test(name)));
    const args = [path.join(PACKAGE_ROOT, CLI_FILE), 'hi', '--receiver', file];
    const child = spawn(process.execPath, args, { cwd: '/', detached: true, stdio: 'ignore', env });
    await once(child, 'spawn');
    child.unref();
    const pid = await pollFor(
      30 * SECOND,
      () => this.runningPid() ?? (child.exitCode !== null || child.signalCode !== null),
    );
    if (typeof pid !== 'number') {
      throw new BridgeError(
        'command_failed',
        `The receiver did not start. ${this.state.installation().receiver_last_error ?? ''}`.trim(),
        'Call hi_agent_doctor.',
      );
    }
    await this.state.updateInstallation({
      receiver_pid: pid,
      receiver_last_started_at: new Date(SYSTEM_CLOCK.now()).toISOString(),
    });
  }
}
