import { sleep } from '../support/rig.mjs';

export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];
export const shown = (value) => Number(value.toPrecision(3)).toLocaleString('en-US');

export function report(measure, figures, ...goals) {
  const verdicts = goals.map(([name, ratio, sign, target]) => {
    const met = sign === '≤' ? ratio <= target : ratio >= target;
    return `${ratio.toFixed(2)} ${name} (${sign} ${target}: ${met ? 'met' : 'MISSED'})`;
  });
  console.log(`| ${measure} | ${figures} | ${verdicts.join('; ')} |`);
}

/** The contestants take turns, so that a slow moment of the machine hits them alike. */
export async function medians(contestants, warmUps, rounds, measure) {
  const samples = contestants.map(() => []);
  for (let round = -warmUps; round < rounds; round++) {
    for (const [at, contestant] of contestants.entries()) {
      const value = await measure(contestant, at);
      if (round >= 0) samples[at].push(value);
      await sleep(3);
    }
  }
  return samples.map(median);
}
