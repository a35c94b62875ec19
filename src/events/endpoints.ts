import { z } from 'zod';
import { BridgeError } from '../base/errors.js';
import { LIMITS } from '../base/limits.js';
import { withoutUndefined } from '../base/merge.js';
import { isSafeUrl, withoutQuery } from '../base/urls.js';
import { bearerToken } from '../base/variables.js';
import type { Store } from '../store/store.js';
import { ENDPOINT_KINDS, TOPICS } from './topics.js';

/** The shortest secret that the Standard Webhooks specification allows. */
const SECRET_BYTES = 24;

/** A new endpoint, or an edit. In an edit, a field that is left out keeps its value. */
export const endpointEditSchema = z.object({
  name: z.string().regex(/^[\w.-]{1,64}$/, 'must be 1 to 64 letters, digits, dots, dashes or underscores'),
  kind: z.enum(ENDPOINT_KINDS).optional(),
  url: z
    .string()
    .max(2000)
    .refine(isSafeUrl, 'must be https, or http to loopback, with no user or password')
    .optional(),
  secret: bearerToken.optional(),
  topics: z.array(z.enum(TOPICS)).min(1).optional(),
  channel: z.string().max(200).optional().describe('openclaw reply route, with `to`'),
  to: z.string().max(200).optional(),
  agent_id: z.string().max(200).optional().describe('openclaw; needed where it has no default agent'),
  model: z.string().max(200).optional().describe('openresponses; default openclaw'),
});

type Edit = z.output<typeof endpointEditSchema>;
export type Endpoint = Edit & Required<Pick<Edit, 'kind' | 'url' | 'secret' | 'topics'>>;

export const endpointViewSchema = z.object({
  name: z.string(),
  kind: z.enum(ENDPOINT_KINDS),
  url: z.string(),
  topics: z.array(z.enum(TOPICS)),
  pending: z.int(),
  given_up: z.int(),
  last_error: z.string().nullable(),
  last_success_at: z.string().nullable(),
});
export type EndpointView = z.output<typeof endpointViewSchema>;

interface EndpointRow {
  config: string;
  pending: number;
  given_up: number;
  last_error: string | null;
  last_success_at: number | null;
}

/** The URLs that events are pushed to. `get` returns an endpoint's secret, for a delivery; `list` never does. */
export class Endpoints {
  constructor(private readonly store: Store) {}

  /** An edit keeps the endpoint's pending deliveries, and has them retried at once. */
  upsert(edit: Edit): Promise<EndpointView> {
    return this.store.write(() => {
      this.store.notifyOnCommit();
      const before = this.find(edit.name);
      if (!before && this.list().length >= LIMITS.endpoints)
        throw refusal(`There are ${LIMITS.endpoints} endpoints already`);
      const endpoint = applyEdit(edit, before);
      this.store.run(
        `INSERT INTO endpoints (name, config) VALUES (?, ?)
         ON CONFLICT DO UPDATE SET config = excluded.config, paused_until = 0, is_gone = 0`,
        edit.name,
        JSON.stringify(endpoint),
      );
      this.store.run('UPDATE deliveries SET next_try_at = 0 WHERE endpoint = ? AND tries > 0', edit.name);
      return this.list().find(({ name }) => name === edit.name) as EndpointView;
    });
  }

  get(name: string): Endpoint {
    const endpoint = this.find(name);
    if (endpoint) return endpoint;
    throw new BridgeError('not_found', 'There is no endpoint of that name.', 'List the endpoints to see their names.');
  }

  async remove(name: string): Promise<void> {
    await this.store.write(() => this.store.run('DELETE FROM endpoints WHERE name = ?', this.get(name).name));
  }

  list(): EndpointView[] {
    const sql =
      'SELECT *, (SELECT count(*) FROM deliveries WHERE endpoint = name) AS pending FROM endpoints ORDER BY name';
    return this.store.all<EndpointRow>(sql).map(({ config, pending, given_up, last_error, last_success_at: at }) => {
      const { name, kind, url, topics }: Endpoint = JSON.parse(config);
      const last_success_at = at ? new Date(at).toISOString() : null;
      return { name, kind, url: withoutQuery(url), topics, pending, given_up, last_error, last_success_at };
    });
  }

  find(name: string): Endpoint | undefined {
    const row = this.store.get<EndpointRow>('SELECT config FROM endpoints WHERE name = ?', name);
    return row && JSON.parse(row.config);
  }
}

function refusal(reason: string): BridgeError {
  return new BridgeError('bad_request', `${reason}.`, 'The endpoint was not saved.');
}

function applyEdit(edit: Edit, before: Endpoint | undefined): Endpoint {
  const kindSpecific = { channel: undefined, to: undefined, agent_id: undefined, model: undefined };
  const changesKind = before && edit.kind && edit.kind !== before.kind;
  const merged = {
    topics: [...TOPICS],
    ...before,
    ...(changesKind && kindSpecific),
    ...withoutUndefined(edit),
  } as Endpoint;
  const { kind, url, secret, channel, to, model, agent_id } = merged;
  if (!kind || !url || !secret) throw refusal('A new endpoint needs a kind, a url and a secret');
  // A bearer token goes only to the host that it was given for. A webhook's secret only signs, and is never sent.
  const moved =
    before && (kind !== before.kind || (kind !== 'webhook' && new URL(url).origin !== new URL(before.url).origin));
  if (moved && !edit.secret) throw refusal('Another kind or host needs its secret given again');
  const key = z.base64().safeParse(/^whsec_(.*)/.exec(secret)?.[1]).data ?? '';
  if (kind === 'webhook' && (moved || secret !== before?.secret) && Buffer.byteLength(key, 'base64') < SECRET_BYTES) {
    throw refusal(
      `A webhook secret is whsec_ and the base64 of at least ${SECRET_BYTES} bytes, as from \`openssl rand -base64 32\``,
    );
  }
  if (!channel !== !to) throw refusal('A reply route needs both channel and to');
  if (channel?.toLowerCase() === 'last') throw refusal('OpenClaw refuses the channel “last”; name a channel');
  if (channel && kind !== 'openclaw') throw refusal('Only an openclaw endpoint has a reply route');
  if (agent_id && kind !== 'openclaw') throw refusal('Only an openclaw endpoint has an agent id');
  if (model && kind !== 'openresponses') throw refusal('Only an openresponses endpoint has a model');
  return merged;
}
