// A model chooses the receiver's URL in a tool call, and so could send the host's token anywhere. The token is therefore
// bound to the first address that it is used for. The binding is a file of its own, which no tool removes.
import path from 'node:path';
import { z } from 'zod';
import { BridgeError } from '../base/errors.js';
import { readVersionedJson, versionedJson, writeIfChanged } from '../base/files.js';
import { digestOf } from '../base/ids.js';
import type { HostAdapter } from './receiver/config.js';
import type { HiSettings } from './settings.js';

const bindingSchema = z.object({ token_digest: z.string(), target: z.string() });

export function targetOf({ kind, url }: Pick<HostAdapter, 'kind' | 'url'>): string {
  return `${kind} at ${new URL(url).origin}`;
}

/**
 * Binds HI_HOST_ADAPTER_TOKEN to the adapter that uses it, or throws if it is bound to another. A caller that
 * `knowsToken` may move it.
 */
export function bindToken(
  { stateDir, profile, adapterToken }: HiSettings,
  adapter: HostAdapter | undefined,
  knowsToken = false,
): void {
  if (!adapterToken || adapter?.bearer_token !== adapterToken) return;
  const file = path.join(stateDir, `.${profile}.host-token`);
  const bound = readVersionedJson(file, bindingSchema);
  const wanted = { token_digest: digestOf(adapterToken), target: targetOf(adapter) };
  if (!knowsToken && bound?.token_digest === wanted.token_digest && bound.target !== wanted.target) {
    const reason = `HI_HOST_ADAPTER_TOKEN is bound to ${bound.target}, and is sent nowhere else.`;
    throw new BridgeError('bad_request', reason, 'Give host_adapter_bearer_token for the new address.');
  }
  writeIfChanged(file, versionedJson(wanted));
}
