import { Alarm, type Clock } from '../src/base/clock.js';
import { tryOr } from '../src/base/errors.js';
import { MINUTE } from '../src/base/time.js';
import { LOW_CREDIT_USD } from '../src/status/account-status.js';
import type { StatusDeps } from '../src/status/deps.js';

const EVERY_MS = 5 * MINUTE;

/** Keeps the account's credit known. It asks again only after turns, or while the credit is low and may be topped up. */
export class CreditMonitor {
  readonly #alarm: Alarm;
  #lastTurn: number | undefined;

  constructor(private readonly deps: Pick<StatusDeps, 'upstream' | 'accountStatus' | 'usage'> & { clock: Clock }) {
    this.#alarm = new Alarm(deps.clock, () => this.#tick());
  }

  read(): void {
    const { upstream, accountStatus } = this.deps;
    this.#alarm.within(EVERY_MS);
    // Few clients make this call, so its failure says nothing.
    upstream.session.credit().then(
      (usd) => accountStatus.noteCredit(usd),
      () => {},
    );
  }

  stop(): void {
    this.#alarm.stop();
  }

  #tick(): void {
    const { accountStatus, usage } = this.deps;
    const lastTurn = tryOr(undefined, () => usage.turn()?.id);
    const mayHaveChanged = lastTurn !== this.#lastTurn || (accountStatus.credit() ?? LOW_CREDIT_USD) < LOW_CREDIT_USD;
    this.#lastTurn = lastTurn;
    if (mayHaveChanged && accountStatus.session() === 'valid') this.read();
    else this.#alarm.within(EVERY_MS);
  }
}
