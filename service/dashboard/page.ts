import { ourCommand } from '../../src/base/advice.js';
import { countOf } from '../../src/base/plural.js';
import type { Check } from '../../src/status/check.js';
import type { Overview } from '../../src/status/overview.js';
import type { BudgetStatus } from '../../src/status/report.js';
import {
  cacheShareOf,
  capUse,
  compact,
  costOfTotals,
  costOfTurn,
  kindOf,
  outcomeOf,
  percent,
  reuseOf,
  shortTime,
  sumOf,
  tokensOf,
} from '../../src/status/wording.js';
import { dollars, WARNING_SHARE } from '../../src/turns/budget.js';
import type { TurnView } from '../../src/turns/usage-report.js';
import { WHY_NEW } from '../../src/turns/why-new.js';
import { chart } from './chart.js';
import { Html, html, name, table, withCode } from './html.js';
import { SCRIPT } from './script.js';
import { STYLE } from './style.js';

type Books = NonNullable<Overview['books']>;

export function page({ profile, version, route, workedAt, faults, books }: Overview): string {
  const sections = books && [
    html`<div class="cards" id="cards">${today(books.budget)}${underWay(books.underWay)}${reuse(books)}</div>`,
    chart(books),
    byClient(books),
    resent(books),
    latest(books.latest),
  ];
  return html`<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>${faults.length > 0 && `${countOf(faults.length, 'fault')} · `}hyperagent-svc</title><link rel="icon" href="data:,"><style>${new Html(STYLE)}</style></head>
<body><p id="stale" class="fail" role="alert" hidden>The service does not answer, so these figures are <span id="age" aria-live="off"></span> old. ${withCode(`Run ${ourCommand('restart')}.`)}</p>
<main><header><h1>hyperagent-svc</h1><span class="dim">${version} · profile ${profile} · ${route === 'session' ? 'cookie' : 'sign-in'} route</span></header>
${health(faults, route, workedAt)}${sections}
</main><script>${new Html(SCRIPT)}</script></body></html>`.markup;
}

function health(faults: Check[], route: string, workedAt: number | undefined): Html {
  const lines = faults.map(
    ({ result, detail, fix = '' }) =>
      html`<p><strong class="${result}">${result === 'fail' ? 'Fault' : 'Warning'}: ${withCode(detail)}</strong> ${withCode(fix)}</p>`,
  );
  const credentials = route === 'session' ? 'The cookies were' : 'The sign-in was';
  const seen = workedAt
    ? `${credentials} last seen to work at ${shortTime(workedAt)}.`
    : `${credentials} not yet seen to work.`;
  return html`<section id="health" role="status">${lines.length ? lines : html`<p><strong class="ok">All is well.</strong></p>`}<p class="dim">${seen}</p></section>`;
}

function today(budget: BudgetStatus): Html {
  const { turns, cost_usd, turns_without_cost: lacking } = budget.today;
  const caps = budget.caps.map((cap) => {
    const { used, text } = capUse(cap, budget.today);
    const { grade, remark } = levelOf(used, cap.limit);
    return html`<progress class="${grade}" max="${cap.limit || 1}" value="${cap.limit ? used : 1}" aria-hidden="true"></progress>
<p class="${remark ? grade : 'dim'}">Daily cap: ${text}${remark}</p>`;
  });
  return html`<section id="today"><h2>Today</h2><div class="figure">${turns && lacking === turns ? countOf(turns, 'turn') : dollars(cost_usd)}</div>
<p>${countOf(turns, 'turn')}${lacking > 0 && `, ${lacking} with no cost reported`}</p>
${caps.length ? caps : html`<p class="dim">${withCode(`No daily cap. Set one with ${ourCommand('budget --usd N')}.`)}</p>`}</section>`;
}

function levelOf(used: number, limit: number): { grade: Check['result']; remark: string } {
  if (used >= limit) return { grade: 'fail', remark: ', reached' };
  return used >= WARNING_SHARE * limit ? { grade: 'warn', remark: ', nearly reached' } : { grade: 'ok', remark: '' };
}

function underWay(turns: TurnView[]): Html {
  const lines = turns.map(
    ({ model, client, seconds }) =>
      html`<p class="row"><span>${model} <span class="dim">for ${client}</span></span><span>${Math.round(seconds ?? 0)} s</span></p>`,
  );
  return html`<section id="under-way"><h2>Under way</h2><div class="figure">${countOf(turns.length, 'turn')}</div>${lines}</section>`;
}

/** What Hyperagent has reported of its cache, or else our estimate of what was not sent again. */
function reuse({ sum, days }: Books): Html {
  const {
    turns = 0,
    cache_share_turns: covered = 0,
    cache_share = null,
    estimated_saved_tokens: saved = 0,
    reused_turns = 0,
    joined_retries = 0,
  } = sum ?? {};
  const [figure, caption] =
    cache_share === null
      ? [`${saved ? '~' : ''}${compact(saved)} tokens`, 'were not sent again']
      : [
          percent(cache_share),
          `of the input came from the cache${covered < turns ? `, in the ${covered} of ${turns} turns for which Hyperagent has told` : ''}`,
        ];
  return html`<section id="reuse"><h2>Reuse in ${days.length} days</h2><div class="figure">${figure}</div><p>${caption}</p>
<p class="dim">${countOf(reused_turns, 'turn')} reused a thread, and ${countOf(joined_retries, 'repeated request')} joined a turn for nothing.</p>
<p class="dim">${countOf(sum?.saved_turns ?? 0, 'turn')} saved by running a reply's calls in steps.</p></section>`;
}

function byClient({ byClient: clients, days }: Books): Html | false {
  const dearestFirst = clients.toSorted((a, b) => (b.cost_usd ?? 0) - (a.cost_usd ?? 0) || b.turns - a.turns);
  const rows = table(dearestFirst, ({ client }) => `client-${client}`, [
    { heading: 'client', cell: ({ client }) => name(client) },
    { heading: 'turns', isNumber: true, cell: ({ turns }) => turns },
    { heading: 'repairs', isNumber: true, cell: ({ repairs }) => repairs },
    {
      heading: 'from the cache',
      isNumber: true,
      cell: cacheShareOf,
    },
    { heading: 'cost', isNumber: true, cell: costOfTotals },
  ]);
  return (
    clients.length > 0 && html`<section id="clients"><h2>Cost by client, last ${days.length} days</h2>${rows}</section>`
  );
}

function resent({ resent: daily, days }: Books): Html | false {
  const causes = [...new Set(daily.map(({ why }) => why))]
    .map((why) => ({ why, ...sumOf(daily.filter((row) => row.why === why)) }))
    .sort((a, b) => (b.cost_usd ?? 0) - (a.cost_usd ?? 0) || b.input_tokens - a.input_tokens);
  const rows = table(causes, ({ why }) => `why-${why}`, [
    { heading: 'because', cell: ({ why }) => WHY_NEW[why].label },
    { heading: 'to pay less', cell: ({ why }) => WHY_NEW[why].advice },
    { heading: 'turns', isNumber: true, cell: ({ turns }) => turns },
    { heading: 'tokens', isNumber: true, cell: ({ input_tokens }) => compact(input_tokens) },
    { heading: 'cost', isNumber: true, cell: costOfTotals },
  ]);
  const heading = html`<h2>Turns that sent a history again, last ${days.length} days</h2>`;
  return causes.length > 0 && html`<section id="resent">${heading}${rows}</section>`;
}

function latest(turns: TurnView[]): Html {
  const rows = table(turns, ({ id }) => `turn-${id}`, [
    { heading: 'started', cell: (turn) => shortTime(turn.started_at), isWhole: true },
    { heading: 'turn', isNumber: true, cell: ({ id }) => id },
    { heading: 'client', cell: ({ client }) => name(client) },
    { heading: 'model', cell: ({ model, effort }) => name(`${model}:${effort}`) },
    { heading: 'kind', cell: kindOf },
    { heading: 'thread', cell: reuseOf },
    {
      heading: 'outcome',
      cell: (turn) => html`<span class="${turn.failure ? 'failed' : turn.outcome}">${outcomeOf(turn)}</span>`,
    },
    { heading: 'seconds', isNumber: true, cell: (turn) => turn.seconds?.toFixed(1) },
    { heading: 'tokens in / out', isNumber: true, cell: tokensOf },
    { heading: 'cost', isNumber: true, cell: (turn) => turn.outcome !== 'running' && costOfTurn(turn) },
  ]);
  const advice = html`<p>${withCode(`No turns yet. ${ourCommand('launch')} lists the clients that you can open.`)}</p>`;
  return html`<section id="latest"><h2>Latest turns</h2>${turns.length ? rows : advice}</section>`;
}
