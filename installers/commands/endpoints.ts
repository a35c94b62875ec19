import { BridgeError } from '../../src/base/errors.js';
import { decodeText } from '../../src/base/files.js';
import type { Bridge } from '../../src/bridge.js';
import { endpointEditSchema } from '../../src/events/endpoints.js';
import type { LocalState } from '../../src/local-state.js';
import { parseArguments } from '../../src/mcp/arguments.js';
import { EXIT } from '../exit.js';
import { readSecret, say, sayJson, sayTable } from '../terminal.js';

type AddFlags = { name: string; keepSecret: boolean } & Partial<
  Record<'kind' | 'url' | 'topics' | 'channel' | 'to' | 'agentId' | 'model', string>
>;

export function listEndpoints(state: LocalState, { json }: { json: boolean }): void {
  const endpoints = state.endpoints.list();
  if (json) sayJson({ endpoints });
  else if (!endpoints.length) say('There are no endpoints.');
  else sayTable(endpoints.map((it) => [it.name, it.kind, it.url, `${it.pending} pending`, it.last_error ?? '']));
}

export async function addEndpoint({ endpoints }: LocalState, flags: AddFlags): Promise<void> {
  const { name, kind, url, topics, agentId, keepSecret } = flags;
  // Only an endpoint that exists may lack these, and nobody should type a secret to learn that.
  if (!(kind && url) && !endpoints.list().some((known) => known.name === name)) {
    throw new BridgeError('bad_request', 'A new endpoint needs --kind and --url.', 'Nothing was saved.');
  }
  const secret = keepSecret ? '' : decodeText(await readSecret('Secret (nothing is shown): ')).trim();
  const edit = { ...flags, agent_id: agentId, secret: secret || undefined, topics: topics?.split(/[\s,]+/) };
  await endpoints.upsert(parseArguments(endpointEditSchema, edit));
  say(`Saved the endpoint ${name}. The service delivers to it while it runs.`);
}

export async function removeEndpoint({ endpoints }: LocalState, { name }: { name: string }): Promise<void> {
  await endpoints.remove(name);
  say(`Removed the endpoint ${name}.`);
}

export async function testEndpoint({ delivery }: Bridge, { name }: { name: string }): Promise<number> {
  const { error } = await delivery.test(name);
  say(error ? `The delivery failed: ${error}` : 'Delivered.');
  return error ? EXIT.failed : EXIT.ok;
}
