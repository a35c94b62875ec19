/** Whether at most `edits` insertions, deletions and replacements turn one word into the other. */
export function isWithinEdits(one: string, other: string, edits: number): boolean {
  if (one === other) return true;
  if (one[0] === other[0]) return isWithinEdits(one.slice(1), other.slice(1), edits);
  const without = (ofOne: number, ofOther: number): boolean =>
    isWithinEdits(one.slice(ofOne), other.slice(ofOther), edits - 1);
  return edits > 0 && (without(1, 1) || without(1, 0) || without(0, 1));
}
