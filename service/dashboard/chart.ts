import type { Overview } from '../../src/status/overview.js';
import { costOfTotals, countOf, sumOf } from '../../src/status/wording.js';
import { dollars } from '../../src/turns/budget.js';
import { type Html, html } from './html.js';

const HEIGHT = 100;

/** A stacked bar for each day: of the cost, or of the turns where Hyperagent has told no cost. */
export function chart({ days, totals, aliases }: NonNullable<Overview['books']>): Html {
  const seriesOf = (model: string): string => `series-${aliases.indexOf(model)}`;
  const showsCost = totals.some(({ cost_usd }) => cost_usd);
  const heading = html`<h2>${showsCost ? 'Cost' : 'Turns'} by model, last ${days.length} days</h2>`;
  if (!totals.length)
    return html`<section>${heading}<p class="dim">Each day with a turn gets a bar here.</p></section>`;

  const valueOfRow = (row: (typeof totals)[number]): number => (showsCost ? (row.cost_usd ?? 0) : row.turns);
  const stacks = days.map((day) => totals.filter((row) => row.day === day));
  const top = Math.max(...stacks.map((stack) => stack.reduce((sum, row) => sum + valueOfRow(row), 0)));
  const bars = stacks.map((stack, at) => {
    let y = HEIGHT;
    return stack.map((row) => {
      const height = Math.max(1, (HEIGHT * valueOfRow(row)) / top);
      y -= height;
      const title = `${row.day}, ${row.model}: ${countOf(row.turns, 'turn')}, ${costOfTotals(row)}`;
      const opacity = showsCost && row.turns_without_cost ? 0.6 : 1;
      return html`<rect class="${seriesOf(row.model)}" x="${at + 0.12}" y="${y.toFixed(2)}" width="0.76" height="${height.toFixed(2)}" opacity="${opacity}"><title>${title}</title></rect>`;
    });
  });
  const legend = [...new Set(totals.map(({ model }) => model))].sort().map((model) => {
    const sum = sumOf(totals.filter((row) => row.model === model));
    return html`<span><span class="${seriesOf(model)}">■</span> ${model}: ${countOf(sum.turns, 'turn')}, ${costOfTotals(sum)}</span>`;
  });
  const lacksCost = showsCost && totals.some((row) => row.turns_without_cost);
  return html`<section>${heading}
<div class="row dim"><span>${showsCost ? dollars(top) : countOf(top, 'turn')}</span>${lacksCost && html`<span>a pale bar lacks the cost of some turns</span>`}</div>
<svg viewBox="0 0 ${days.length} ${HEIGHT}" preserveAspectRatio="none" role="img" aria-label="One bar for each day">${bars}</svg>
<div class="row dim"><span>${days[0]}</span><span>today</span></div>
<p class="row">${legend}</p></section>`;
}
