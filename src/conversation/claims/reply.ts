import { markFiles } from '../mark-files.js';
import { edgesOf, languagesIn } from '../skim.js';
import { chinese } from './chinese.js';
import { english } from './english.js';
import type { ClaimLanguage } from './language.js';
import { russian } from './russian.js';

/** A report stands at the start or the end of a long reply. */
export const EDGE_CHARS = 4000;
const SENTENCE_CHARS = 400;

/** A reply, taken apart for the rules. */
export interface Reply {
  whole: string;
  hasFence: boolean;
  /** What stands outside and inside its code fences. */
  prose: string;
  code: string;
  /** The prose after `markFiles`, with no quotations, open tasks or emphasis. */
  text: string;
  sentences: string[];
  languages: ClaimLanguage[];
}

export function takeApart(whole: string): Reply {
  const stretches = whole.split(/^[ \t]*(?:```|~~~).*$/m);
  const side = (parity: number): string =>
    edgesOf(stretches.filter((_, at) => at % 2 === parity).join('\n'), EDGE_CHARS);
  const prose = side(0);
  const text = markFiles(
    prose.replace(/^[ \t]*(?:>|[-* ]*(?:☐|\[ \])).*$/gm, '').replace(/\*\*|(?<!\w)__|__(?!\w)/g, ''),
  );
  const sentences = text
    .split(/(?<=[.!?])\s+|(?<=[。！？\n])/)
    .map((sentence) => sentence.trim().slice(0, SENTENCE_CHARS));
  return { whole, hasFence: stretches.length > 1, prose, code: side(1), text, sentences, languages: languagesOf(text) };
}

export function languagesOf(text: string): ClaimLanguage[] {
  return languagesIn(text, { english, russian, chinese });
}
