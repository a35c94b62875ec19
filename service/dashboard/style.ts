/** A model's colour, in a light and a dark page. */
const SERIES = [
  ['#3a66d6', '#7398f5'],
  ['#c96f16', '#eda35c'],
  ['#0e8a7d', '#4fc7b8'],
  ['#9548c4', '#c792ea'],
  ['#c23b78', '#f285b5'],
  ['#6f7d12', '#bccb52'],
];

/** The class of the model at that place in the profile's list. One that is no longer in it is grey. */
export function seriesClass(place: number): string {
  return place === -1 ? 'dim' : `series-${place % SERIES.length}`;
}

const seriesRules = (scheme: 0 | 1): string =>
  SERIES.map((colours, place) => `.${seriesClass(place)} { color: ${colours[scheme]}; }`).join(' ');

/** On a screen that is too narrow for a table, each row wraps, and each cell carries its heading. */
const wrappedRows = (within: string, width: number): string => `@media (max-width: ${width}px) {
  ${within} thead, ${within} td:empty { display: none; }
  ${within} tr { display: flex; flex-wrap: wrap; column-gap: 12px; padding: 6px 0; }
  ${within} td { padding: 0; }
  ${within} td:first-child { width: 100%; font-weight: 600; }
  ${within} td:not(:first-child)::before { content: attr(data-heading) " "; color: var(--dim); font-size: 12px; }
}`;

export const STYLE: string = `
:root { color-scheme: light dark; --page: #f5f6f8; --card: #fff; --line: #e0e3e8; --ink: #1b1f27; --dim: #5c6573;
  --good: #17794a; --warn: #935f00; --bad: #c0262d; }
${seriesRules(0)}
@media (prefers-color-scheme: dark) {
  :root { --page: #111419; --card: #1a1e26; --line: #2d333e; --ink: #e7eaf0; --dim: #9aa4b4;
    --good: #52c78b; --warn: #e6b450; --bad: #ff7b80; }
  ${seriesRules(1)}
}
* { box-sizing: border-box; }
body { margin: 0; background: var(--page); color: var(--ink); font: 15px/1.45 system-ui, sans-serif; }
main { max-width: 1060px; margin: 0 auto; padding: 20px 16px 40px; display: grid; gap: 14px; grid-template-columns: minmax(0, 1fr); }
header { display: flex; flex-wrap: wrap; gap: 2px 14px; align-items: baseline; }
h1 { margin: 0; font-size: 20px; }
h2 { margin: 0 0 8px; font-size: 13px; font-weight: 600; letter-spacing: .04em; text-transform: uppercase; color: var(--dim); }
p { margin: 4px 0; overflow-wrap: anywhere; }
code { font: 13px ui-monospace, monospace; background: var(--page); padding: 1px 5px; border-radius: 4px; }
section { background: var(--card); border: 1px solid var(--line); border-radius: 10px; padding: 14px 16px; }
summary { cursor: pointer; margin-top: 6px; }
.cards { display: grid; gap: 14px; grid-template-columns: repeat(auto-fit, minmax(min(100%, 240px), 1fr)); }
.row { display: flex; flex-wrap: wrap; justify-content: space-between; gap: 2px 16px; }
.dim { color: var(--dim); font-size: 13px; }
.figure { font-size: 28px; font-weight: 650; line-height: 1.2; }
.ok, .completed, .recovered { color: var(--good); }
.warn, .unsure, .not_sent, .interrupted, .cut_off { color: var(--warn); }
.fail, .failed { color: var(--bad); }

progress { display: block; width: 100%; height: 8px; margin: 8px 0 2px; appearance: none; border: 0; border-radius: 4px; overflow: hidden; background: var(--line); }
progress::-webkit-progress-bar { background: var(--line); }
progress::-webkit-progress-value { background: currentColor; }
progress::-moz-progress-bar { background: currentColor; }

.chart { position: relative; display: flex; gap: 6px; padding: 44px 0 22px; }
.scale { display: flex; flex-direction: column; justify-content: space-between; margin: -9px 0; text-align: right; }
.days { flex: 1; min-width: 0; display: flex; height: 140px; margin: 0; padding: 0; list-style: none; border-bottom: 1px solid var(--line);
  background: linear-gradient(var(--line) 1px, transparent 1px) 0 0 / 100% 50%; }
.days li { flex: 1; min-width: 0; }
.days svg { display: block; width: 100%; height: 100%; fill: currentColor; }
.days time { display: flex; justify-content: flex-end; white-space: nowrap; margin-top: 2px; }
.readout { position: absolute; top: -4px; right: 0; z-index: 1; opacity: 0; pointer-events: none; padding: 1px 6px; font-size: 13px; background: var(--card); border: 1px solid var(--line); border-radius: 4px; }
.days li:hover .readout, .days:not(:has(li[tabindex]:hover)) li:focus .readout { opacity: 1; }
.days li[tabindex]:hover, .days li:focus { background: var(--page); }

table { width: 100%; border-collapse: collapse; font-size: 14px; font-variant-numeric: tabular-nums; }
th { color: var(--dim); font-size: 12px; font-weight: 500; text-align: left; }
th, td { padding: 5px 12px 5px 0; }
.long { overflow-wrap: anywhere; }
.whole, #latest td.number { white-space: nowrap; }
tbody tr { border-top: 1px solid var(--line); }
.number { text-align: right; }
@media (max-width: 820px) { .days li:nth-last-child(14n + 8) time { display: none; } }
${wrappedRows('table', 820)}
${wrappedRows('#latest', 1020)}

#stale { position: sticky; top: 0; z-index: 2; margin: 0; padding: 8px 16px; text-align: center; background: var(--card); border-bottom: 2px solid currentColor; }
.stale #health { display: none; }
`;
