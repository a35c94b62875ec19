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
    [...keys, 'turns', 'repairs', 'tokens in', 'tokens out', 'cost', 'reuse'],
    ...rows.map((row) => [
      ...keys.map((key) => row[key]),
      ...[count(row.turns), count(row.repairs)],
      ...[row.input_tokens, row.output_tokens].map((tokens) => count(tokens, row.estimated_turns > 0)),
      costOfTotals(row),
      row.cache_share === null
        ? `${count(row.estimated_saved_tokens, true)} tokens saved`
        : `${percent(row.cache_share)} from the cache`,
    ]),
  ]);
  say('\n~ is an estimate, in whole or in part. Turns include repairs. Cost is only what Hyperagent reported.');
}

function sayTurns(turns: TurnView[]): void {
  sayTable([
    [
      'started',
      'model',
      'effort',
      'client',
      'kind',
      'route',
      'thread',
      'outcome',
      'seconds',
      'tokens in',
      'from the cache',
      'tokens out',
      'cost',
    ],
    ...turns.map((turn) => [
      new Date(turn.started_at).toLocaleString('sv-SE'),
      ...[
        turn.model,
        turn.effort,
        turn.client,
        turn.kind,
        turn.route,
        reuseOf(turn),
        turn.outcome,
        String(turn.seconds ?? ''),
      ],
      count(turn.input_tokens, turn.tokens_estimated),
      turn.cache_read_tokens === null ? '' : percent(turn.cache_read_tokens / (turn.input_tokens || 1)),
      count(turn.output_tokens, turn.tokens_estimated),
      costOfTurn(turn),
    ]),
  ]);
  say('\n~ is an estimate. An included cost is part of that of a later turn in the same thread.');
}
