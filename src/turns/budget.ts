import { ourCommand } from '../base/advice.js';
import type { Clock } from '../base/clock.js';
import { BridgeError, tryOr } from '../base/errors.js';
import { countOf } from '../base/plural.js';
import { SECOND } from '../base/time.js';
import type { Store } from '../store/store.js';
import type { Workers } from '../store/workers.js';
import { localDay } from './books.js';

export const WARNING_SHARE = 0.8;
const AVERAGE_DAYS = 14;
/** The longest that we wait for an ended turn's cost. */
export const CALCULATING_MS = 60 * SECOND;
const UNITS = ['usd', 'turns'] as const;
const SETTING = { usd: 'HYPERAGENT_DAILY_USD', turns: 'HYPERAGENT_DAILY_TURNS' } as const;

export interface Caps {
  usd?: number;
  turns?: number;
}

export interface Cap {
  unit: keyof Caps;
  limit: number;
  /** The name of a setting, or `budget` for the command. */
  source: string;
}

export interface Spending {
  turns: number;
  /** What Hyperagent has reported. */
  reportedUsd: number;
  /** Turns that have ended with no cost. One that runs, or whose cost is still being calculated, is not among them. */
  turnsWithoutCost: number;
  /** With each turn of unknown cost at its model's recent average, or else at an assumed price. */
  countedUsd: number;
}

interface ModelToday {
  model: string;
  turns: number;
  cost: number;
  unpriced: number;
  /** Those of `unpriced` that still run, or whose cost may still come. */
  pending: number;
  /** The cost of a turn in the last days. */
  average: number | null;
}

const TODAY = `SELECT model, total(turns) FILTER (WHERE day = ?1) AS turns, total(cost_usd) FILTER (WHERE day = ?1) AS cost,
    total(turns - priced_turns) FILTER (WHERE day = ?1) AS unpriced, sum(cost_usd) / sum(priced_turns) AS average,
    (SELECT count(*) FROM turns WHERE ended_at IS NULL AND day = ?1 AND model = totals.model) +
    (SELECT count(*) FROM turns WHERE awaits_cost = 1 AND cost_usd IS NULL AND ended_at > ?3 AND model = totals.model) AS pending
  FROM day_totals AS totals WHERE day > ?2 GROUP BY model`;

/** For a model with no average. The prices are in dollars for a million tokens, from the list prices of large models. */
const ASSUMED = { leastUsd: 0.25, newInput: 12.5, cachedInput: 1, output: 50 };

/** Ids rise with time, so this reads only today's rows. */
const ASSUMED_TODAY = `SELECT total(max(${ASSUMED.leastUsd}, (${ASSUMED.newInput} * input_tokens + ${ASSUMED.output} * output_tokens
    - ${ASSUMED.newInput - ASSUMED.cachedInput} * coalesce(cache_read_tokens, 0)) / 1e6)) AS usd FROM turns
  WHERE id > coalesce((SELECT id FROM turns WHERE day < ?1 ORDER BY id DESC LIMIT 1), 0)
    AND day = ?1 AND model = ?2 AND cost_usd IS NULL AND outcome != 'not_sent'`;

/** Adds an event. It is called inside `store.write`. */
export type Announce = (topic: 'budget.warning' | 'budget.reached', detail: string) => void;

/** A cap can be lowered to less than the day has used. */
export function turnsOf(used: number, cap: number): string {
  return used > cap ? `${countOf(used, 'turn')} (the cap is ${cap})` : `${used} of ${countOf(cap, 'turn')}`;
}

export function dollars(usd: number): string {
  return `$${usd.toFixed(usd > 0 && usd < 0.01 ? 4 : 2)}`;
}

/** The daily caps, over all of the profile's processes. */
export class Budget {
  constructor(
    private readonly deps: { store: Store; workers: Workers; clock: Clock },
    private readonly fromSettings: Caps,
    private readonly announce: Announce,
    private readonly fromCaller: Caps = {},
  ) {}

  /** The same budget, for work done on behalf of a process whose settings have these caps. */
  withCaps(caps: Caps | undefined): Budget {
    return new Budget(this.deps, this.fromSettings, this.announce, caps);
  }

  saved(): Caps {
    return this.deps.store.fact<Caps>('budget') ?? {};
  }

  /** Whether the user has ever set the caps, or chosen to have none. */
  wasChosen(): boolean {
    return this.deps.store.fact('budget') !== undefined;
  }

  save(caps: Caps): Promise<void> {
    return this.deps.store.write(() => this.deps.store.setFact('budget', caps));
  }

  /** The service's settings may differ from those of a terminal. While it lives, its caps hold in every process. */
  shareSettings(): void {
    const shared = { worker: this.deps.workers.self, caps: this.fromSettings };
    void this.deps.store.writeEventually(() => this.deps.store.setFact('service caps', shared));
  }

  /** For each unit, the lowest of the settings and what the command saved. */
  caps(own: Caps = this.fromSettings): Cap[] {
    const { saved, ofService } = this.#storedCaps();
    return UNITS.flatMap((unit) => {
      const setting = lowest(unit, own, this.fromCaller, ofService);
      const limit = Math.min(lowest(unit, saved), setting);
      return limit === Infinity ? [] : { unit, limit, source: limit === setting ? SETTING[unit] : 'budget' };
    });
  }

  /** For a report. A command sends no turn itself, so its shell's settings bind nothing while the service runs. */
  capsInForce(): Cap[] {
    const alive = this.deps.workers.alive();
    const isBystander =
      alive.some(({ role }) => role !== 'host') && !alive.some(({ id }) => id === this.deps.workers.self);
    return this.caps(isBystander ? {} : this.fromSettings);
  }

  /** A sentence if this process's settings have a cap that the running service does not hold. */
  unheldCapNote(): string | undefined {
    const { saved, ofService } = this.#storedCaps();
    const unit = UNITS.find((each) => lowest(each, this.fromSettings) < lowest(each, saved, ofService));
    if (!unit || this.deps.workers.alive().every(({ role }) => role === 'host')) return undefined;
    const fix = ourCommand(`budget --${unit} ${this.fromSettings[unit]}`);
    return `${SETTING[unit]} is set here, but the running service does not have it. To cap your clients, run ${fix}.`;
  }

  #storedCaps(): { saved: Caps; ofService: Caps } {
    // Every turn asks this, so it is one query.
    const sql = `SELECT json_group_object(key, json(value)) AS facts FROM facts WHERE key IN ('budget', 'service caps')`;
    const facts = JSON.parse(this.deps.store.get<{ facts: string }>(sql)?.facts ?? '{}');
    const service: { worker: string; caps: Caps } | undefined = facts['service caps'];
    const holds = service && Object.keys(service.caps).length && this.deps.workers.isAlive(service.worker);
    return { saved: facts.budget ?? {}, ofService: holds ? service.caps : {} };
  }

  today(): Spending {
    const now = this.deps.clock.now();
    const rows = this.deps.store.all<ModelToday>(
      TODAY,
      localDay(now),
      localDay(now, AVERAGE_DAYS),
      now - CALCULATING_MS,
    );
    const unpricedUsd = ({ model, unpriced, average }: ModelToday): number =>
      average === null
        ? (this.deps.store.get<{ usd: number }>(ASSUMED_TODAY, localDay(now), model)?.usd ?? 0)
        : unpriced * average;
    const sum = (of: (row: ModelToday) => number): number =>
      roundedUsd(rows.reduce((total, row) => total + of(row), 0));
    return {
      turns: sum((row) => row.turns),
      reportedUsd: sum((row) => row.cost),
      turnsWithoutCost: sum((row) => Math.max(0, row.unpriced - row.pending)),
      countedUsd: sum((row) => row.cost + (row.unpriced > 0 ? unpricedUsd(row) : 0)),
    };
  }

  /** The day's spending in a sentence, once it is near a cap. It never throws, since an answer waits for it. */
  warning(): string | undefined {
    return tryOr(undefined, () => {
      const caps = this.caps();
      const spending = caps.length ? this.today() : undefined;
      const near = spending && caps.find((cap) => isAtShare(WARNING_SHARE, cap, spending));
      return near && `Spent so far: ${describeCap(near, spending)}.`;
    });
  }

  /** Call it inside `store.write`. Returns the refusal if a cap is reached. */
  checkCaps(caps: Cap[] = this.caps()): BridgeError | undefined {
    const reached = this.announceCaps(caps);
    if (!reached) return undefined;
    const reason = `The daily cap is reached: ${describeCap(reached, this.today())}. This turn was not sent.`;
    return new BridgeError('budget_reached', reason, howToRaise(reached));
  }

  /** Call it inside `store.write`. Adds each budget event that is due, once a day, and returns a cap that is reached. */
  announceCaps(caps: Cap[] = this.caps()): Cap | undefined {
    if (!caps.length) return undefined;
    const spending = this.today();
    const warned = caps.find((cap) => isAtShare(WARNING_SHARE, cap, spending));
    const reached = caps.find((cap) => isAtShare(1, cap, spending));
    if (warned) this.#announceOnce('budget.warning', describeCap(warned, spending));
    if (reached) this.#announceOnce('budget.reached', describeCap(reached, spending));
    return reached;
  }

  #announceOnce(topic: Parameters<Announce>[0], detail: string): void {
    const day = localDay(this.deps.clock.now());
    if (this.deps.store.fact(topic) === day) return;
    this.deps.store.setFact(topic, day);
    this.announce(topic, detail);
  }
}

/** Infinity if none of them has a cap in this unit. */
function lowest(unit: keyof Caps, ...sources: Caps[]): number {
  return Math.min(...sources.map((caps) => caps[unit] ?? Infinity));
}

/** Sums of floats drift, and ten times 0.1 has to reach a cap of 1. */
export function roundedUsd(usd: number): number {
  return Math.round(usd * 1e8) / 1e8;
}

function usedOf({ unit }: Cap, spending: Spending): number {
  return unit === 'usd' ? spending.countedUsd : spending.turns;
}

export function isAtShare(share: number, cap: Cap, spending: Spending): boolean {
  return usedOf(cap, spending) >= roundedUsd(share * cap.limit);
}

export function describeCap(cap: Cap, spending: Spending): string {
  const source = `set by ${cap.source === 'budget' ? ourCommand('budget') : cap.source}`;
  if (cap.unit === 'turns') return `${turnsOf(spending.turns, cap.limit)} today, ${source}`;
  const estimate =
    spending.countedUsd > spending.reportedUsd ? ` (${dollars(spending.reportedUsd)} reported, the rest assumed)` : '';
  return `${dollars(spending.countedUsd)}${estimate} of ${dollars(cap.limit)} today, ${source}`;
}

export function howToRaise({ unit, source }: Cap): string {
  const raise =
    source === 'budget'
      ? `with ${ourCommand(`budget --${unit} N`)}`
      : `by changing ${source} and running ${ourCommand('install')}`;
  return `Wait for midnight, or raise the cap ${raise}.`;
}
