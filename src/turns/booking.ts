import type { Clock } from '../base/clock.js';
import type { Thread } from '../hyperagent/upstream.js';
import type { Store } from '../store/store.js';
import type { Books, NewTurn, TurnEnd } from './books.js';
import type { Budget } from './budget.js';

interface Deps {
  store: Store;
  books: Books;
  budget: Budget;
  clock: Clock;
}

/** One turn's row in the books. This is the one place where the caps are checked. */
export class Booking {
  /** Set for as long as the message may have been billed. */
  turnId: number | undefined;
  /** A row that holds the turn's place under the caps until its message is ready to leave. */
  #reservation: number | undefined;

  constructor(private readonly deps: Deps) {}

  /**
   * Checks the caps before any call to Hyperagent, and the database too if a thread has to be made. So no thread is
   * made for a message that can't be sent.
   */
  async reserve(entry: Omit<NewTurn, 'route'>): Promise<void> {
    const { store, books, budget } = this.deps;
    if (!budget.caps().length) return entry.thread ? undefined : store.write(() => store.touch());
    const reserved = await store.write(() => {
      books.closeOrphans();
      return budget.checkCaps() ?? books.insert({ ...entry, owner: undefined, route: 'session' }, 'reserved');
    });
    if (typeof reserved !== 'number') throw reserved;
    this.#reservation = reserved;
  }

  /** Books the message that is about to leave. `alongside` joins the same transaction. */
  async open(entry: NewTurn, alongside?: () => void): Promise<void> {
    const { store, books, budget } = this.deps;
    // There is a row already if the turn was reserved, or if the other route refused it.
    const earlier = this.#reservation ?? this.turnId;
    this.#reservation = earlier;
    this.turnId = undefined;
    const booked = await store.write(() => {
      const caps = budget.caps();
      if (earlier !== undefined) books.withdraw(earlier);
      // The wait for a busy thread can be long, so the caps are checked again, unless that would leave a new thread empty.
      const refusal = earlier !== undefined && entry.whyNew ? undefined : budget.checkCaps(caps);
      // It is returned, not thrown, so that its event is committed.
      if (refusal) return refusal;
      const turnId = books.insert(entry, 'sending');
      alongside?.();
      budget.announceCaps(caps);
      return turnId;
    });
    if (typeof booked !== 'number') throw booked;
    this.#reservation = undefined;
    this.turnId = booked;
  }

  /** Takes over the row of an earlier process. */
  reopen(turnId: number): void {
    const { store, books } = this.deps;
    this.turnId = turnId;
    void store.writeEventually(() => books.reopen(turnId));
  }

  markAccepted(thread: Thread | undefined): void {
    const { store, books } = this.deps;
    const id = this.turnId;
    if (id !== undefined) store.defer(() => books.markAccepted(id, thread));
  }

  close(end: TurnEnd): void {
    const { store, books, clock } = this.deps;
    const id = this.turnId;
    const endedAt = clock.now();
    if (id !== undefined) store.defer(() => books.close(id, end, endedAt));
  }

  /** For a message that is known not to have been accepted. */
  cancel(): void {
    const { store, books } = this.deps;
    const id = this.turnId ?? this.#reservation;
    if (id !== undefined) void store.writeEventually(() => books.withdraw(id));
    this.turnId = undefined;
    this.#reservation = undefined;
  }
}
