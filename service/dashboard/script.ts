import idiomorph from 'idiomorph/dist/idiomorph.min.js?raw';

/** Fetches the page anew while it is in view. Idiomorph changes only what differs, so selection, focus and scroll stay. */
export const SCRIPT: string = `${idiomorph};
let freshAt = Date.now();

function showAge(isStale) {
  const seconds = Math.round((Date.now() - freshAt) / 1000);
  document.getElementById('age').textContent = seconds < 120 ? seconds + ' seconds' : Math.round(seconds / 60) + ' minutes';
  document.getElementById('stale').hidden = !isStale;
  document.body.classList.toggle('stale', isStale);
  if (isStale) document.title = 'No answer · hyperagent-svc';
}

async function refresh() {
  const reply = await fetch('/', { signal: AbortSignal.timeout(4000) });
  if (!reply.ok) throw new Error(reply.statusText);
  const fresh = new DOMParser().parseFromString(await reply.text(), 'text/html');
  const callbacks = { beforeAttributeUpdated: (name) => name !== 'open' };
  Idiomorph.morph(document.querySelector('main'), fresh.querySelector('main'), { callbacks });
  document.title = fresh.title;
  freshAt = Date.now();
}

(async () => {
  // A hidden tab still looks now and then, since its title shows a fault.
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, 2000));
    if (!document.hidden || Date.now() - freshAt > 30000) await refresh().then(() => showAge(false), () => showAge(true));
  }
})();
`;
