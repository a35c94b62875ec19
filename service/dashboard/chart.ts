import { countOf } from '../../src/base/plural.js';
import type { Overview } from '../../src/status/overview.js';
import { cacheShareOf, costOfTotals, sumOf } from '../../src/status/wording.js';
import { dollars } from '../../src/turns/budget.js';
import type { Totals } from '../../src/turns/usage-report.js';
import { WHY_NEW } from '../../src/turns/why-new.js';
import { type Html, html, table } from './html.js';
import { seriesClass } from './style.js';

type Books = NonNullable<Overview['books']>;
type Row = Books['totals'][number];

const summary = (rows: Totals[]): string => `${costOfTotals(sumOf(rows))}, ${countOf(sumOf(rows).turns, 'turn')}`;
const shortDate = (day: string): string =>
  new Date(`${day}T12:00`).toLocaleDateString('en-US', { month: 'short', day: 'numeric' });

/** An even number at or above `most`, with two significant digits at most, so that its half is round too. */
function scaleTop(most: number, least: number): number {
  const step = 2 * Math.max(least, 10 ** Math.floor(Math.log10(most / 2)));
  return Math.max(step, Math.ceil(most / step) * step);
}

/** A stacked bar for each day: of the cost, or of the turns where Hyperagent has told no cost. */
export function chart({ days, totals, byDay, sum, resent, aliases }: Books): Html {
  const showsCost = totals.some(({ cost_usd }) => cost_usd);
  const heading = html`<h2>${showsCost ? 'Cost' : 'Turns'} by day, last ${days.length} days</h2>`;
  if (!totals.length)
    return html`<section id="chart">${heading}<p class="dim">Each day with a turn gets a bar here.</p></section>`;

  const colourOf = (model: string): string => seriesClass(aliases.indexOf(model));
  const amountOf = (row: Row): number => (showsCost ? (row.cost_usd ?? 0) : row.turns);
  const stacks = days.map((day) => {
    const causes = resent
      .filter((row) => row.day === day)
      .map((row) => `${WHY_NEW[row.why].label} ${costOfTotals(row)}, ${countOf(row.turns, 'turn')}`);
    const total = byDay.find((row) => row.day === day);
    return {
      day,
      rows: totals.filter((row) => row.day === day),
      cache: total && cacheShareOf(total),
      sentAgain: causes.join('; '),
    };
  });
  const most = Math.max(...stacks.map(({ rows }) => rows.reduce((sum, row) => sum + amountOf(row), 0)));
  const top = scaleTop(most, showsCost ? 0.01 : 1);
  const byModel = (rows: Row[]): string => rows.map((row) => `${row.model} ${summary([row])}`).join('; ');

  const columns = stacks.map(({ day, rows, cache, sentAgain }, at) => {
    let y = 100;
    const bars = rows.map((row) => {
      const height = Math.max(1, (100 * amountOf(row)) / top);
      y -= height;
      return html`<rect class="${colourOf(row.model)}" x="1" y="${y.toFixed(2)}" width="8" height="${height.toFixed(2)}"/>`;
    });
    const hasDate = (days.length - 1 - at) % 7 === 0 && at > 2;
    return html`<li id="day-${day}"${rows.length > 0 && html` tabindex="0"`}><svg viewBox="0 0 10 100" preserveAspectRatio="none" aria-hidden="true">${bars}</svg>
${hasDate && html`<time class="dim" aria-hidden="true">${shortDate(day)}</time>`}${rows.length > 0 && html`<span class="readout"><strong>${shortDate(day)}: ${summary(rows)}.</strong> ${byModel(rows)}.${cache && ` From the cache: ${cache}.`}${sentAgain && ` Sent again: ${sentAgain}.`}</span>`}</li>`;
  });
  const scale = [top, top / 2, 0].map((amount) => html`<span>${showsCost ? dollars(amount) : amount}</span>`);
  const legend = [...new Set(totals.map(({ model }) => model))].sort().map((model) => {
    const rows = totals.filter((row) => row.model === model);
    return html`<span><span class="${colourOf(model)}" aria-hidden="true">■</span> ${model}: ${summary(rows)}</span>`;
  });
  const daily = table(stacks.filter(({ rows }) => rows.length).reverse(), ({ day }) => `total-${day}`, [
    { heading: 'day', cell: ({ day }) => day, isWhole: true },
    { heading: 'total', cell: ({ rows }) => summary(rows) },
    { heading: 'by model', cell: ({ rows }) => byModel(rows) },
    { heading: 'from the cache', cell: ({ cache }) => cache },
    { heading: 'histories sent again', cell: ({ sentAgain }) => sentAgain },
  ]);
  return html`<section id="chart">${heading}
<div class="chart"><div class="scale dim" aria-hidden="true">${scale}</div><ol class="days" aria-label="One bar for each day">${columns}</ol></div>
<p class="row"><strong id="total">In all: ${summary(sum ? [sum] : [])}</strong>${legend}</p><details id="daily"><summary>Each day as a table</summary>${daily}</details></section>`;
}
