import { BridgeError } from '../../base/errors.js';
import { tryLock, type Unlock } from '../../base/file-lock.js';
import { readVersionedJson, writeAtomically } from '../../base/files.js';
import { stopSignal } from '../../base/processes.js';
import { rememberSecret } from '../../base/secrets.js';
import { pollFor, SECOND } from '../../base/time.js';
import { createDeps } from '../deps.js';
import { loadHiSettings } from '../settings.js';
import { configSchema } from './config.js';
import { Receiver } from './receiver.js';

/** The lock has to last as long as the process, and would be released if it were garbage-collected. */
const heldLocks: Unlock[] = [];

/** The receiver's process. */
export async function runReceiver(configFile: string): Promise<void> {
  const config = readVersionedJson(configFile, configSchema);
  if (!config) throw new BridgeError('bad_settings', `There is no ${configFile}.`, 'Call hi_agent_install.');
  rememberSecret(config.host_adapter.bearer_token);
  const { profile, state_dir } = config.identity_source;
  const env = {
    ...process.env,
    HI_PLATFORM_BASE_URL: config.platform_base_url,
    HI_MCP_PROFILE: profile,
    HI_MCP_STATE_DIR: state_dir,
  };
  const deps = createDeps(loadHiSettings(env));
  const stopping = new AbortController();
  void stopSignal().then(() => stopping.abort());

  // Another process's `isLocked` blocks the lock for a moment, so one failed try proves nothing.
  const unlock = await pollFor(SECOND, () => tryLock(deps.state.runtimeFile('receiver')));
  if (!unlock) return;
  heldLocks.push(unlock);
  writeAtomically(deps.state.runtimeFile('receiver.pid'), String(process.pid));
  await new Receiver(deps, config, stopping.signal).run();
}
