import { BridgeError, hasCode } from '../../base/errors.js';
import type { Network } from '../../base/network.js';
import { backoffMs } from '../../base/retry.js';
import { MINUTE, SECOND, sleep } from '../../base/time.js';
import { describeFailure, faultsThePayload, type PostFailure, post } from '../../events/post.js';
import type { Agent } from '../agent.js';
import { type EventQueue, QUIET_MS } from '../event-queue.js';
import type { Lease, StateFile } from '../state.js';
import type { ReceiverConfig } from './config.js';
import { fallbacksOf, handOverPayload } from './hand-over.js';

const LONGEST_WAIT_MS = { afterFault: MINUTE, whilePending: 30 * MINUTE };
/** A host that answers, and still fails for this long, is taken to object to the event. */
const HOLD_MS = 10 * MINUTE;
const MOST_NOTES = 1000;

/** Claims events and hands them to the host, one at a time. */
export class Receiver {
  #wasRung = false;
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
      this.#wasRung = true;
      this.#wake?.abort();
    };
    state.bell.listen(wake);
    this.stopping.addEventListener('abort', wake);
    for (let faults = 0; !this.stopping.aborted && state.read().identity; ) {
      this.#wasRung = false;
      try {
        const left = queue.leases().find(({ holder, expires_at }) => holder === 'receiver' && expires_at > Date.now());
        const lease = left ?? (await queue.claim('receiver'));
        if (lease) await this.#handle(lease);
        else if (faults) await this.#noteError(null);
        faults = 0;
        if (!lease) await this.#rest(QUIET_MS);
      } catch (thrown) {
        const error = BridgeError.from(thrown);
        await this.#noteError(`${error.reason} ${error.nextStep}`).catch(() => {});
        if (hasCode(error, 'session_expired', 'other_account')) return;
        await this.#rest(
          hasCode(thrown, 'not_signed_in')
            ? backoffMs(faults++, QUIET_MS, LONGEST_WAIT_MS.whilePending)
            : backoffMs(faults++, 2 * SECOND, LONGEST_WAIT_MS.afterFault),
        );
      }
    }
  }

  async #handle({ event }: Lease): Promise<void> {
    const { state, queue } = this.deps;
    const { event_id: id } = event;
    const noted = state.read().runtime?.handed_over?.find(({ event_id }) => event_id === id);
    const wasTaken = noted ? noted.was_taken : await this.#handOver(event);
    if (wasTaken === undefined) return;
    const status = await queue.acknowledge(id, wasTaken ? undefined : 'host_delivery_failed').catch((error) => {
      // The lease has ended. The event will come again, and its note keeps it from a second hand-over.
      if (queue.leases().some((lease) => lease.event.event_id === id)) throw error;
    });
    if (status === 'acked' || status === 'dead_letter') await this.#note(id, undefined);
    // Hi offers a failed event again at once, and gives it up after a few tries.
    if (!wasTaken) await this.#rest(QUIET_MS);
  }

  /**
   * Gives whether the host took the event, or undefined at a stop. While the host is down the event is held here,
   * since each failure that Hi is told of brings it nearer to being dropped.
   */
  async #handOver(event: Lease['event']): Promise<boolean | undefined> {
    const { host_adapter: adapter, route } = this.config;
    const routes = adapter.kind === 'openclaw_hooks' ? fallbacksOf(route) : [route];
    let refusal: string | null = null;
    const heldUntil = Date.now() + HOLD_MS;
    for (let attempt = 0; !this.stopping.aborted; attempt++) {
      const payload = handOverPayload(adapter, routes[0] ?? route, event);
      // Noted first, so that a crash in mid-post cannot run the agent twice.
      if (payload.actsEachTime) await this.#note(event.event_id, false);
      const failure = await post(this.deps.network, adapter.url, payload);
      await this.#note(event.event_id, !failure ? true : failure.mayRepeat ? undefined : false);
      await this.#noteError(failure ? `The host did not take an event: ${describeFailure(failure)}.` : refusal);
      if (!failure) return true;
      if (failure.status === 400 && !failure.wantsAgentId && routes.length > 1) {
        refusal ??= `OpenClaw refuses the reply route, so events go without it: ${describeFailure(failure)}.`;
        routes.shift();
        continue;
      }
      if (!failure.mayRepeat || objectsToEvent(failure, Date.now() > heldUntil)) return false;
      this.#wasRung = false;
      const wait = backoffMs(attempt, SECOND, LONGEST_WAIT_MS.afterFault);
      await this.#rest(Math.max(wait, Math.min(failure.askedWaitMs, HOLD_MS)));
    }
    return undefined;
  }

  #note(eventId: string, wasTaken: boolean | undefined): Promise<void> {
    return this.deps.state.update((runtime) => {
      const others = runtime.handed_over?.filter(({ event_id }) => event_id !== eventId) ?? [];
      runtime.handed_over =
        wasTaken === undefined ? others : [...others, { event_id: eventId, was_taken: wasTaken }].slice(-MOST_NOTES);
    });
  }

  #noteError(error: string | null): Promise<void> {
    return this.deps.state.noteInstallation({ receiver_last_error: error });
  }

  async #rest(ms: number): Promise<void> {
    this.#wake = new AbortController();
    if (!this.#wasRung && !this.stopping.aborted) await sleep(ms, this.#wake.signal).catch(() => {});
  }
}

/** As opposed to a host that is down or wrongly set up, which would turn away every event. */
function objectsToEvent({ status = 0, wantsAgentId }: PostFailure, hasHeldLong: boolean): boolean {
  return (faultsThePayload(status) && !wantsAgentId) || (status >= 500 && hasHeldLong);
}
