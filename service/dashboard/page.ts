import { ourCommand } from '../../src/base/advice.js';
import type { Check } from '../../src/status/check.js';
import type { Overview } from '../../src/status/overview.js';
import type { BudgetStatus } from '../../src/status/report.js';
import { capUse, costOfTurn, countOf, reuseOf, sumOf } from '../../src/status/wording.js';
import { dollars } from '../../src/turns/budget.js';
import type { TurnView } from '../../src/turns/usage-report.js';
import { SCRIPT, STYLE } from './assets.js';
import { chart } from './chart.js';
import { Html, html, withCode } from './html.js';

type Books = NonNullable<Overview['books']>;

const compact = (count: number): string =>
  count < 1e4 ? String(count) : count < 1e6 ? `${Math.round(count / 1e3)}k` : `${(count / 1e6).toFixed(1)}M`;

export function page({ profile, version, route, faults, books }: Overview): string {
  return html`<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>hyperagent-svc</title><link rel="icon" href="data:,"><style>${new Html(STYLE)}</style></head>
<body><p id="lost" class="fail" hidden>${withCode(`The service does not answer, so these figures are old. Run ${ourCommand('start')}.`)}</p>
<main><header><h1>hyperagent-svc</h1><span class="dim">${version} · profile ${profile} · ${route === 'session' ? 'cookie' : 'sign-in'} route</span></header>
${health(faults)}
${books && [html`<div class="cards">${today(books.budget)}${underWay(books.underWay)}${savings(books)}</div>`, chart(books), latest(books.latest)]}
</main><script>${new Html(SCRIPT)}</script></body></html>`.markup;
}

function health(faults: Check[]): Html {
  const lines = faults.map(
    ({ result, detail, fix = '' }) =>
      html`<p><strong class="${result}">● ${withCode(detail)}</strong> ${withCode(fix)}</p>`,
  );
  return html`<section id="health">${lines.length ? lines : html`<p><strong class="ok">● All is well.</strong></p>`}</section>`;
}

function today(budget: BudgetStatus): Html {
  const { turns, cost_usd, turns_without_cost: lacking } = budget.today;
  const caps = budget.caps.map((cap) => {
    const { used, text } = capUse(cap, budget.today);
    const grade = used >= cap.limit ? 'fail' : used >= 0.8 * cap.limit ? 'warn' : 'ok';
    return html`<progress class="${grade}" max="${cap.limit || 1}" value="${cap.limit ? used : 1}"></progress><p class="dim">${text}</p>`;
  });
  return html`<section id="today"><h2>Today</h2><div class="figure">${turns && lacking === turns ? countOf(turns, 'turn') : dollars(cost_usd)}</div>
<p>${countOf(turns, 'turn')}${lacking > 0 && `, ${lacking} with no cost reported`}</p>
${caps.length ? caps : html`<p class="dim">${withCode(`No daily cap. Set one with ${ourCommand('budget --usd N')}.`)}</p>`}</section>`;
}

function underWay(turns: TurnView[]): Html {
  const lines = turns.map(
    ({ model, client, seconds }) =>
      html`<p class="row"><span>${model} <span class="dim">for ${client}</span></span><span>${Math.round(seconds ?? 0)} s</span></p>`,
  );
  return html`<section id="under-way"><h2>Under way</h2><div class="figure">${countOf(turns.length, 'turn')}</div>${lines}</section>`;
}

function savings({ totals, days }: Books): Html {
  const sum = sumOf(totals);
  return html`<section id="saved"><h2>Saved in ${days.length} days</h2><div class="figure">${sum.estimated_saved_tokens > 0 && '~'}${compact(sum.estimated_saved_tokens)} tokens</div>
<p>not sent again, on ${countOf(sum.reused_turns, 'turn')} that reused a thread</p>
<p>${countOf(sum.joined_retries, 'repeated request')} joined a turn, and paid for none</p></section>`;
}

function latest(turns: TurnView[]): Html {
  if (!turns.length) {
    const advice = `No turns yet. Try ${ourCommand('launch codex')} or ${ourCommand('launch claude')}, or pick a Hyperagent model in OpenCode.`;
    return html`<section id="latest"><h2>Latest turns</h2><p>${withCode(advice)}</p></section>`;
  }
  const rows = turns.map((turn) => {
    const started = new Date(turn.started_at).toLocaleString('sv-SE').slice(5, 16);
    const tokens = `${turn.tokens_estimated ? '~' : ''}${compact(turn.input_tokens)} / ${compact(turn.output_tokens)}`;
    return html`<tr><td>${started}</td><td>${turn.client}</td><td>${turn.model}</td><td class="wide">${turn.effort}</td><td class="wide">${turn.kind}</td>
<td class="wide">${reuseOf(turn)}</td><td class="${turn.outcome}">${turn.outcome.replace('_', ' ')}</td><td class="wide number">${turn.seconds?.toFixed(1)}</td>
<td class="wide number">${tokens}</td><td class="number">${costOfTurn(turn)}</td></tr>`;
  });
  return html`<section id="latest"><h2>Latest turns</h2><table><tr><th>started</th><th>client</th><th>model</th><th class="wide">effort</th><th class="wide">kind</th>
<th class="wide">thread</th><th>outcome</th><th class="wide number">seconds</th><th class="wide number">tokens in / out</th><th class="number">cost</th></tr>${rows}</table></section>`;
}
