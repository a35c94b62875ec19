import type { ClaimLanguage } from './language.js';
import type { Reply } from './reply.js';

const SHORT_REPLY_CHARS = 600;

export type Wording = 'deed' | 'finding' | 'outcome' | 'report';

/** Those of `kinds` that some clause has, with no hedge before it. */
export function wordingsIn({ sentences, languages }: Reply, kinds: Wording[]): Wording[] {
  return languages.flatMap((language) =>
    sentences.flatMap((sentence) => wordingsInSentence(sentence, language, kinds)),
  );
}

/** A short reply about particular things that neither asks, hedges nor advises can only be a report. */
export function tellsHowThingsStand({ text, languages, hasFence }: Reply): boolean {
  const isSentence = text.length < SHORT_REPLY_CHARS && /(?:\S+\s+){3}\S|\p{sc=Han}.{4}/u.test(text);
  const namesThings = /FILE|QUOTE|\d/.test(text) || languages.some(({ things }) => things.test(text));
  return !hasFence && isSentence && namesThings && isFlatAnswer(text, languages);
}

export function isFlatAnswer(text: string, languages: ClaimLanguage[]): boolean {
  return (
    /^[^?？]{6,}$/.test(text) &&
    !languages.some(({ advice, hedge, notReport }) => [advice, hedge, notReport].some((sign) => sign.test(text)))
  );
}

function wordingsInSentence(marked: string, language: ClaimLanguage, kinds: Wording[]): Wording[] {
  const sentence = marked.replace(/^(?:[^\p{L}\d]|\d+[.)] )+/u, '');
  if (language.notReport.test(sentence) || language.aboutTheReply.test(sentence)) return [];
  const clauses = sentence.split(language.clauseBreak).map((clause) => clause.trim());
  // In "I fixed it, shall I push?" only the last clause asks.
  if (/[?？]\W*$/.test(sentence)) clauses.pop();
  return clauses.flatMap((clause) =>
    kinds.filter((kind) => {
      const at = clause.search(language[kind]);
      return (
        at !== -1 && !language.hedge.test(clause.slice(0, at)) && !isHedgedInside(clause.slice(at), language, kind)
      );
    }),
  );
}

/** A pattern that starts at the subject takes in the words between that and the verb. */
function isHedgedInside(rest: string, language: ClaimLanguage, kind: Wording): boolean {
  const matched = language[kind].exec(rest)?.[0] ?? '';
  return (
    matched.includes(' ') &&
    !/^(?:no|0|zero|after|you'll|you will|больше|без)/.test(matched) &&
    language.hedge.test(matched.split(/,| (?:to|from|in|on|at|with|into|as|without|and) /)[0] ?? '')
  );
}
