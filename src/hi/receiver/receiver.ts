import { SYSTEM_CLOCK } from '../../base/clock.js';
import { BridgeError, hasCode } from '../../base/errors.js';
import type { Network } from '../../base/network.js';
import { backoffMs } from '../../base/retry.js';
import { MINUTE, SECOND, sleep } from '../../base/time.js';
import { describeFailure, isPayloadError, type PostFailure, post } from '../../events/post.js';
import type { Agent } from '../agent.js';
import { type EventQueue, POLL_MS } from '../event-queue.js';
import type { Lease, StateFile } from '../state.js';
import type { ReceiverConfig } from './config.js';
import { eventPayload, fallbackRoutes } from './payload.js';

const LONGEST_WAIT_MS = { afterFault: MINUTE, whilePending: 30 * MINUTE };
/** If the host keeps answering with a 5xx for this long, the event itself is taken to be the cause. */
const RETRY_5XX_MS = 10 * MINUTE;
const MOST_SAVED_DELIVERIES = 1000;

/** Claims events from Hi and posts them to the host, one at a time. */
export class Receiver {
  #wasNotified = false;
  #wake: AbortController | undefined;

  constructor(
    private readonly deps: { state: StateFile; queue: EventQueue; agent: Agent; network: Network },
    private readonly config: ReceiverConfig,
    private readonly stopping: AbortSignal,
  ) {}

  /** Returns once it is stopped, or Hi no longer serves the agent. */
  async run(): Promise<void> {
    const { state, queue } = this.deps;
    const wake = (): void => {
      this.#wasNotified = true;
      this.#wake?.abort();
    };
    state.notifier.subscribe(wake);
    this.stopping.addEventListener('abort', wake);
    for (let faults = 0; !this.stopping.aborted && state.read().identity; ) {
      this.#wasNotified = false;
      try {
        const left = queue
          .leases()
          .find(({ holder, expires_at }) => holder === 'receiver' && expires_at > SYSTEM_CLOCK.now());
        const lease = left ?? (await queue.claim('receiver'));
        if (lease) await this.#handle(lease);
        else if (faults) await this.#noteError(null);
        faults = 0;
        if (!lease) await this.#sleep(POLL_MS);
      } catch (thrown) {
        const error = BridgeError.from(thrown);
        await this.#noteError(`${error.reason} ${error.nextStep}`).catch(() => {});
        if (hasCode(error, 'session_expired', 'other_account')) return;
        await this.#sleep(
          hasCode(thrown, 'not_signed_in')
            ? backoffMs(faults++, POLL_MS, LONGEST_WAIT_MS.whilePending)
            : backoffMs(faults++, 2 * SECOND, LONGEST_WAIT_MS.afterFault),
        );
      }
    }
  }

  async #handle({ event }: Lease): Promise<void> {
    const { state, queue } = this.deps;
    const { event_id: id } = event;
    const saved = state.read().runtime?.handed_over?.find(({ event_id }) => event_id === id);
    const wasTaken = saved ? saved.was_taken : await this.#deliver(event);
    if (wasTaken === undefined) return;
    const status = await queue.acknowledge(id, wasTaken ? undefined : 'host_delivery_failed').catch((error) => {
      // The lease has ended. The event will come again, and its saved delivery keeps it from being posted twice.
      if (queue.leases().some((lease) => lease.event.event_id === id)) throw error;
    });
    if (status === 'acked' || status === 'dead_letter') await this.#saveDelivery(id, undefined);
    // Hi offers a failed event again at once, and gives it up after a few tries.
    if (!wasTaken) await this.#sleep(POLL_MS);
  }

  /**
   * Returns whether the host took the event, or undefined at a stop. While the host is down it retries here,
   * because Hi drops an event after a few reported failures.
   */
  async #deliver(event: Lease['event']): Promise<boolean | undefined> {
    const { host_adapter: adapter, route } = this.config;
    const routes = adapter.kind === 'openclaw_hooks' ? fallbackRoutes(route) : [route];
    let refusal: string | null = null;
    const retryUntil = SYSTEM_CLOCK.awake() + RETRY_5XX_MS;
    for (let attempt = 0; !this.stopping.aborted; attempt++) {
      const payload = eventPayload(adapter, routes[0] ?? route, event);
      // Saved first, so that a crash in mid-post cannot run the agent twice.
      if (payload.isUnsafeToRetry) await this.#saveDelivery(event.event_id, false);
      const failure = await post(this.deps.network, adapter.url, payload);
      await this.#saveDelivery(event.event_id, failure?.mayRetry ? undefined : !failure);
      await this.#noteError(failure ? `The host did not take an event: ${describeFailure(failure)}.` : refusal);
      if (!failure) return true;
      if (failure.status === 400 && !failure.needsAgentId && routes.length > 1) {
        refusal ??= `OpenClaw refuses the reply route, so events go without it: ${describeFailure(failure)}.`;
        routes.shift();
        continue;
      }
      if (!failure.mayRetry || rejectsEvent(failure, SYSTEM_CLOCK.awake() > retryUntil)) return false;
      this.#wasNotified = false;
      const wait = backoffMs(attempt, SECOND, LONGEST_WAIT_MS.afterFault);
      await this.#sleep(Math.max(wait, Math.min(failure.retryAfterMs, RETRY_5XX_MS)));
    }
    return undefined;
  }

  /** With `wasTaken` undefined, the event may be posted again. */
  #saveDelivery(eventId: string, wasTaken: boolean | undefined): Promise<void> {
    return this.deps.state.update((runtime) => {
      const others = runtime.handed_over?.filter(({ event_id }) => event_id !== eventId) ?? [];
      runtime.handed_over =
        wasTaken === undefined
          ? others
          : [...others, { event_id: eventId, was_taken: wasTaken }].slice(-MOST_SAVED_DELIVERIES);
    });
  }

  #noteError(error: string | null): Promise<void> {
    return this.deps.state.updateInstallation({ receiver_last_error: error });
  }

  async #sleep(ms: number): Promise<void> {
    this.#wake = new AbortController();
    if (!this.#wasNotified && !this.stopping.aborted) await sleep(ms, this.#wake.signal).catch(() => {});
  }
}

/** Whether the host rejects this one event. A host that is down or wrongly set up would reject all of them. */
function rejectsEvent({ status = 0, needsAgentId }: PostFailure, hasRetriedLong: boolean): boolean {
  return (isPayloadError(status) && !needsAgentId) || (status >= 500 && hasRetriedLong);
}
