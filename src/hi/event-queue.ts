import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { SYSTEM_CLOCK } from '../base/clock.js';
import { BridgeError } from '../base/errors.js';
import { isObject, type JsonObject } from '../base/json.js';
import { DAY, MINUTE, SECOND } from '../base/time.js';
import { type Agent, SIGN_IN_ADVICE } from './agent.js';
import { errorCodeOf, type HiReply, isOk, type Platform, refusalOf, unexpectedShape, wasRejected } from './platform.js';
import { eventSchema, type Lease, type Runtime, type StateFile } from './state.js';

/** The wait after a claim that found nothing. It is that of Hi's own client. */
export const POLL_MS = 30 * SECOND;
const MOST_LEASES = 200;
const AGENT_ENDED_CODES = ['reconnect_required', 'agent_disabled', 'agent_merged'];

const claimSchema = z.object({
  result: z.object({
    event: eventSchema.extend({ lease_token: z.string(), lease_expires_at: z.string().catch('') }).nullish(),
  }),
});

/** Hi's durable events. Leases are kept in the state file, so that any process can acknowledge them. */
export class EventQueue {
  constructor(private readonly deps: { platform: Platform; agent: Agent; state: StateFile }) {}

  leases(): Lease[] {
    return this.deps.state.read().runtime?.leases ?? [];
  }

  /** A claim's idempotency key is saved until its reply arrives, so that a lost reply can be replayed with the same lease. */
  async claim(holder: Lease['holder']): Promise<Lease | undefined> {
    const { state, agent } = this.deps;
    await agent.identity();
    return state.locked('claim', async () => {
      const keptKey = state.read().runtime?.claim_key;
      const replayed = keptKey ? await this.#claimWith(keptKey, holder) : undefined;
      // An old claim key may replay a lease that has long expired.
      return replayed && replayed.expires_at > SYSTEM_CLOCK.now() ? replayed : this.#claimWith(randomUUID(), holder);
    });
  }

  /** Returns the event's new status. The lease is dropped, unless the call failed in a way that a retry could mend. */
  async acknowledge(eventId: string, errorCode?: string): Promise<string> {
    const { state } = this.deps;
    const lease = this.leases().find(({ event }) => event.event_id === eventId);
    if (!lease)
      throw new BridgeError(
        'not_found',
        `This profile holds no lease on the event ${eventId}.`,
        'It is acknowledged already, or has to be claimed first.',
      );
    const outcome = errorCode ? { outcome: 'failed', error_code: errorCode } : { outcome: 'delivered' };
    const reply = await this.#send('POST', 'ack', { event_id: eventId, lease_token: lease.token, ...outcome });
    const isLost = wasRejected(reply) && ![401, 429].includes(reply.status);
    if (isOk(reply) || isLost) await state.update((runtime) => dropLease(runtime, eventId));
    if (!isOk(reply))
      throw this.#refusal(
        reply,
        `the acknowledgement of ${eventId}`,
        isLost ? 'Its lease may have ended; then the event comes again.' : undefined,
      );
    return String(Object(reply.json).result?.status ?? 'acked');
  }

  /** We don't know whether Hi's reply includes the payload, so it is merged over the copy from the claim. */
  async fetch(eventId: string): Promise<JsonObject> {
    const claimed = this.leases().find(({ event }) => event.event_id === eventId)?.event;
    const reply = await this.#send('GET', encodeURIComponent(eventId));
    if (!isOk(reply) && !claimed) throw this.#refusal(reply, 'the event');
    const { result, event } = Object(isOk(reply) ? reply.json : {});
    const { lease_token: _secret, ...fetched } = [result, event].find(isObject) ?? {};
    return { ...claimed, ...fetched };
  }

  async #claimWith(key: string, holder: Lease['holder']): Promise<Lease | undefined> {
    const { state } = this.deps;
    await state.update((runtime) => Object.assign(runtime, { claim_key: key }));
    const reply = await this.#send('POST', 'claim', { idempotency_key: key });
    const claimed = isOk(reply) ? claimSchema.safeParse(reply.json).data?.result : undefined;
    const { lease_token: token = '', lease_expires_at = '', ...event } = claimed?.event ?? { event_id: '', topic: '' };
    const lease = claimed?.event
      ? { event, token, expires_at: Date.parse(lease_expires_at) || SYSTEM_CLOCK.now() + MINUTE, holder }
      : undefined;
    if (claimed || wasRejected(reply)) {
      await state.update((runtime) => {
        runtime.claim_key = undefined;
        dropLease(runtime, event.event_id);
        if (lease) runtime.leases = [...(runtime.leases ?? []), lease].slice(-MOST_LEASES);
      });
    }
    if (!claimed) throw isOk(reply) ? unexpectedShape('a claim') : this.#refusal(reply, 'the claim');
    return lease;
  }

  #send(method: string, action: string, body?: object): Promise<HiReply> {
    return this.deps.agent.send({ method, url: `${this.deps.platform.baseUrl}/v1/agent-events/${action}`, body });
  }

  #refusal(reply: HiReply, what: string, nextStep?: string): BridgeError {
    const code = errorCodeOf(reply) ?? '';
    if (code === 'agent_sign_in_required')
      return new BridgeError(
        'not_signed_in',
        'Hi gives events only to an agent whose owner has signed in.',
        SIGN_IN_ADVICE,
      );
    if (!AGENT_ENDED_CODES.includes(code)) return refusalOf(reply, what, nextStep);
    return new BridgeError(
      'session_expired',
      `Hi no longer serves this agent (${code}).`,
      'To start anew, call hi_agent_reset and then hi_agent_install.',
    );
  }
}

function dropLease(runtime: Runtime, eventId: string): void {
  runtime.leases = runtime.leases?.filter(
    ({ event, expires_at }) => event.event_id !== eventId && expires_at > SYSTEM_CLOCK.now() - DAY,
  );
}
