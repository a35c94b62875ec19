import type { Bridge } from '../../src/bridge.js';
import { costOfTotals, costOfTurn, percent, reuseOf } from '../../src/status/wording.js';
import type { Grouping, Totals, TurnView } from '../../src/turns/usage-report.js';
import { say, sayJson, sayTable } from '../terminal.js';

export function showUsage(
  { usage }: Bridge,
  { json, days, turns, by }: { json: boolean; days: number; turns?: boolean; by?: Grouping },
): void {
  const keys = by ? [by] : (['day', 'model'] as const);
  const [rows, totals] = turns && !by ? [usage.turns(days), undefined] : [undefined, usage.totals(days, ...keys)];
  if (json) sayJson(rows ? { turns: rows } : { days, ...(by && { by }), usage: totals });
  else if (rows?.length) sayTurns(rows);
  else if (totals?.length) sayTotals(keys, totals);
  else say(`No turns in the last ${days === 1 ? 'day' : `${days} days`}.`);
}

function count(value: number, estimated = false): string {
  return (estimated && value ? '~' : '') + value.toLocaleString('en-US');
}

function sayTotals<Key extends string>(keys: readonly Key[], rows: (Totals & Record<Key, string>)[]): void {
  sayTable([
    [...keys, 'turns', 'repairs', 'turns saved', 'tokens in', 'tokens out', 'cost', 'reuse'],
    ...rows.map((row) => [
      ...keys.map((key) => row[key]),
      count(row.turns),
      count(row.repairs),
      count(row.saved_turns),
      count(row.input_tokens, row.estimated_turns > 0),
      count(row.output_tokens, row.estimated_turns > 0),
      costOfTotals(row),
      row.cache_share === null
        ? `${count(row.estimated_saved_tokens, true)} tokens saved`
        : `${percent(row.cache_share)} from the cache`,
    ]),
  ]);
  say('\n~ is an estimate, in whole or in part. Turns include repairs. Cost is only what Hyperagent reported.');
  say("A turn is saved for each step of a reply's calls after the first.");
}

const TURN_COLUMNS: Record<string, (turn: TurnView) => string> = {
  started: (turn) => new Date(turn.started_at).toLocaleString('sv-SE'),
  model: (turn) => turn.model,
  effort: (turn) => turn.effort,
  client: (turn) => turn.client,
  kind: (turn) => turn.kind,
  route: (turn) => turn.route,
  thread: reuseOf,
  outcome: (turn) => turn.outcome,
  seconds: (turn) => String(turn.seconds ?? ''),
  'tokens in': (turn) => count(turn.input_tokens, turn.tokens_estimated),
  'from the cache': ({ cache_read_tokens: cached, input_tokens: all }) =>
    cached === null ? '' : percent(cached / (all || 1)),
  'tokens out': (turn) => count(turn.output_tokens, turn.tokens_estimated),
  cost: costOfTurn,
};

function sayTurns(turns: TurnView[]): void {
  const rows = turns.map((turn) => Object.values(TURN_COLUMNS).map((cell) => cell(turn)));
  sayTable([Object.keys(TURN_COLUMNS), ...rows]);
  say('\n~ is an estimate. An included cost is part of that of a later turn in the same thread.');
}
