export const STYLE = `
:root { color-scheme: light dark; --page: #f5f6f8; --card: #fff; --line: #e0e3e8; --ink: #1b1f27; --dim: #5c6573;
  --good: #17794a; --warn: #935f00; --bad: #c0262d; --series-0: #3a66d6; --series-1: #d9822b; --series-2: #8a93a3; }
@media (prefers-color-scheme: dark) {
  :root { --page: #111419; --card: #1a1e26; --line: #2d333e; --ink: #e7eaf0; --dim: #9aa4b4;
    --good: #52c78b; --warn: #e6b450; --bad: #ff7b80; --series-0: #7398f5; --series-1: #eda35c; --series-2: #788294; }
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
.cards { display: grid; gap: 14px; grid-template-columns: repeat(auto-fit, minmax(min(100%, 240px), 1fr)); }
.dim { color: var(--dim); font-size: 13px; }
.figure { font-size: 28px; font-weight: 650; line-height: 1.2; }
.ok, .completed, .recovered { color: var(--good); }
.warn, .unsure, .interrupted, .cut_off { color: var(--warn); }
.fail, .failed { color: var(--bad); }
progress { display: block; width: 100%; height: 8px; margin: 8px 0 2px; appearance: none; border: 0; border-radius: 4px; overflow: hidden; background: var(--line); }
progress::-webkit-progress-bar { background: var(--line); }
progress::-webkit-progress-value { background: currentColor; }
progress::-moz-progress-bar { background: currentColor; }
svg { display: block; width: 100%; height: 150px; border-bottom: 1px solid var(--line); border-top: 1px dashed var(--line); }
.row { display: flex; flex-wrap: wrap; justify-content: space-between; gap: 2px 16px; }
.series-0 { color: var(--series-0); } .series-1 { color: var(--series-1); } .series-2 { color: var(--series-2); }
rect { fill: currentColor; }
table { width: 100%; border-collapse: collapse; font-size: 14px; font-variant-numeric: tabular-nums; }
th { color: var(--dim); font-size: 12px; font-weight: 500; text-align: left; }
th, td { padding: 5px 12px 5px 0; }
td { border-top: 1px solid var(--line); overflow-wrap: break-word; max-width: 16em; }
.number { text-align: right; white-space: nowrap; }
@media (max-width: 820px) { .wide { display: none; } th, td { padding-right: 5px; } td { max-width: 6.5em; font-size: 12px; } }
#lost { margin: 0; padding: 8px 16px; text-align: center; background: var(--card); border-bottom: 1px solid var(--line); }
`;

/** Fetches the page anew while it is in view, and swaps its content if that has changed. */
export const SCRIPT = `
setInterval(async () => {
  if (document.hidden) return;
  const text = await fetch('/').then((reply) => reply.ok && reply.text()).catch(() => false);
  document.getElementById('lost').hidden = Boolean(text);
  const [shown, fresh] = [document, new DOMParser().parseFromString(text || '', 'text/html')].map((page) => page.querySelector('main'));
  if (fresh && fresh.innerHTML !== shown.innerHTML && getSelection().isCollapsed) shown.replaceWith(fresh);
}, 2000);
`;
