const isSpace = (char: string | undefined): boolean => char === ' ' || char === '\n' || char === '\r' || char === '\t';

/**
 * What `whole` has after `start`, or undefined if it does not begin with that. Spacing may differ, since a stream
 * need not put the same gap between two messages as we do.
 */
export function remainderAfter(start: string, whole: string): string | undefined {
  if (whole.startsWith(start)) return whole.slice(start.length);
  let inStart = 0;
  let inWhole = 0;
  while (inStart < start.length) {
    if (start[inStart] === whole[inWhole]) {
      inStart++;
      inWhole++;
    } else if (isSpace(start[inStart])) inStart++;
    else if (isSpace(whole[inWhole])) inWhole++;
    else return undefined;
  }
  return whole.slice(inWhole);
}
