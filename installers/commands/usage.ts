import { ourCommand } from '../../src/base/advice.js';
import type { LocalState } from '../../src/local-state.js';
import {
  cacheShareOf,
  costOfTotals,
  costOfTurn,
  kindOf,
  outcomeOf,
  shortTime,
  tokensOf,
} from '../../src/status/wording.js';
import type { Grouping, Totals, TurnView } from '../../src/turns/usage-report.js';
import { printable, say, sayJson, sayTable } from '../terminal.js';

type Row = Totals & Partial<Record<Grouping | 'day' | 'project', string | null>>;

export function showUsage(
  { usage }: LocalState,
  { json, days, turns, by }: { json: boolean; days: number; turns?: boolean; by?: Grouping | 'project' },
): void {
  const keys = by ? [by] : (['day', 'model'] as const);
  const totalsOf = (): Row[] =>
    by === 'project' ? usage.byProject(days) : usage.totals(days, ...(keys as Grouping[]));
  const [rows, totals] = turns && !by ? [usage.turns(days), undefined] : [undefined, totalsOf()];
  if (json) sayJson(rows ? { turns: rows } : { days, ...(by && { by }), usage: totals });
  else if (rows?.length) sayTurns(rows);
  else if (totals?.length) sayTotals(keys, totals);
  else say(`No turns in the last ${days === 1 ? 'day' : `${days} days`}.`);
}

function count(value: number, estimated = false): string {
  return (estimated && value ? '~' : '') + value.toLocaleString('en-US');
}

function sayTotals(keys: readonly Exclude<keyof Row, keyof Totals>[], rows: Row[]): void {
  sayTable([
    [...keys, 'turns', 'repairs', 'turns saved', 'tokens in', 'tokens out', 'cost', 'reuse'],
    ...rows.map((row) => [
      ...keys.map((key) => printable(row[key] ?? '(not through launch)')),
      count(row.turns),
      count(row.repairs),
      count(row.saved_turns),
      count(row.input_tokens, row.estimated_turns > 0),
      count(row.output_tokens, row.estimated_turns > 0),
      costOfTotals(row),
      row.cache_share === null
        ? `${count(row.estimated_saved_tokens, true)} tokens saved`
        : `${cacheShareOf(row)} from the cache`,
    ]),
  ]);
  say('\n~ is an estimate, in whole or in part. Turns include repairs. Cost is only what Hyperagent reported.');
  say("A turn is saved for each step of a reply's calls after the first.");
}

/** Each with the most characters that it may take, so that a line fits 120 columns. */
const TURN_COLUMNS: [heading: string, most: number, cell: (turn: TurnView) => string][] = [
  ['turn', 7, (turn) => String(turn.id)],
  ['started', 11, (turn) => shortTime(turn.started_at)],
  ['model', 18, ({ model, effort }) => `${model}:${effort}`],
  ['client', 10, (turn) => turn.client],
  ['kind', 10, kindOf],
  ['thread', 15, (turn) => turn.why_not_reused?.replaceAll('_', ' ') ?? 'reused'],
  ['outcome', 13, outcomeOf],
  ['in / out', 12, tokensOf],
  ['cost', 8, costOfTurn],
];

function sayTurns(turns: TurnView[]): void {
  const cut = (text: string, most: number): string => (text.length > most ? `${text.slice(0, most - 1)}…` : text);
  const rows = turns.map((turn) => TURN_COLUMNS.map(([, most, cell]) => cut(cell(turn), most)));
  sayTable([TURN_COLUMNS.map(([heading]) => heading), ...rows]);
  say('\n~ is an estimate of the tokens. An included cost is part of that of a later turn in the same thread.');
  say(`${ourCommand('show TURN')} tells all about one.`);
}
