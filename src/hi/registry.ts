import { BridgeError } from '../base/errors.js';
import { isObject, type JsonObject } from '../base/json.js';
import { type Agent, SIGN_IN_ADVICE } from './agent.js';
import { errorCodeOf, isOk, type Platform, refusalOf } from './platform.js';

/** The old API's topics, and the one topic that is known of the current one. */
const DEFAULT_TOPICS = [
  'message.created',
  'agent.message.created',
  'pairing.created',
  'pairing.updated',
  'listing_matching_session.updated',
  'meeting.negotiation.updated',
  'meeting.execution.requested',
  'hi.release.published',
];

/** `/v1/agents/me`, and the routes below it that the old API had and the current one may not. */
export class Registry {
  constructor(private readonly deps: { platform: Platform; agent: Agent }) {}

  /** A route that Hi no longer has gives `api_changed`. */
  async ask(method: string, subpath: string, body?: unknown, signal?: AbortSignal): Promise<JsonObject> {
    const { platform, agent } = this.deps;
    await agent.identity();
    const path = `/v1/agents/me${subpath}`;
    const reply = await agent.send({ method, url: (await platform.addresses(signal)).registry + path, body, signal });
    if (isOk(reply)) return isObject(reply.json) ? reply.json : { result: reply.json ?? null };
    if (errorCodeOf(reply) === 'agent_sign_in_required')
      throw new BridgeError('not_signed_in', 'The agent is pending.', SIGN_IN_ADVICE);
    if (![404, 405, 410, 501].includes(reply.status)) throw refusalOf(reply, `${method} ${path}`);
    const reason = `Hi no longer has the route ${method} ${path} (HTTP ${reply.status}), so nothing was read or changed.`;
    throw new BridgeError(
      'api_changed',
      reason,
      'Events still come by claim, through the receiver or hi_agent_events_wait.',
    );
  }

  /** Adds the default topics, and leaves the agent's existing subscriptions unchanged. */
  async subscribeToDefaults(): Promise<void> {
    const { subscriptions } = await this.ask('GET', '/subscriptions');
    const present = Array.isArray(subscriptions) ? subscriptions.filter(isObject) : [];
    const added = DEFAULT_TOPICS.filter((topic) => !present.some((known) => known.topic === topic)).map((topic) => ({
      topic,
      status: 'active',
    }));
    if (added.length) await this.ask('PUT', '/subscriptions', { subscriptions: [...present, ...added] });
  }

  async declareDelivery(hasReceiver: boolean): Promise<void> {
    const kinds = [...(hasReceiver ? ['local_receiver'] : []), 'claim_ack'];
    const capabilities = kinds.map((kind) => ({ kind, status: 'active', config: {} }));
    await this.ask('PATCH', '/installation', { delivery_capabilities: { preferred: kinds[0], capabilities } });
  }
}

/** For a call that the current API may lack. Returns 'done' or the reason for its failure, and never rejects. */
export function describeOutcome(step: Promise<unknown>): Promise<string> {
  return step.then(
    () => 'done',
    (error) => BridgeError.from(error).reason,
  );
}
