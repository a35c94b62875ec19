import type { Ask } from '../conversation.js';
import { EARLIER_WORK, FURTHER_WORK } from '../earlier-work.js';
import { markFiles } from '../mark-files.js';
import { onlyReads } from '../tool-abilities.js';
import { chinese } from './chinese.js';
import { english } from './english.js';
import type { ClaimLanguage } from './language.js';
import { russian } from './russian.js';

/** A report stands at the start or the end of a long reply. */
const EDGE_CHARS = 4000;
const SENTENCE_CHARS = 400;
const SHORT_REPLY_CHARS = 600;
const CAPTION_CHARS = 80;

/** What a program prints, as opposed to code or a command for the user to run. */
const MADE_UP_OUTPUT =
  /^\s*(?:[✓✔]|PASS |ok\s+\S+\s+\d|Tests?:? +\d|=+ \d+ passed|\d+ (?:passed|passing|files? changed)|added \d+ packages|Successfully |On branch |BUILD SUCCESS|Finished .+ in \d|total \d+$|\[\S+ [\da-f]{7}\] )|^\$ .+\n(?![$#\n]|```)/m;
const INTRODUCES_EXAMPLE =
  /\b(?:should|will|would|like|example|e\.g)\b|'ll|пример|должн|увидите|будет|例如|类似|应该|会/;
/** Nothing but names, as from `ls`. */
const LISTING = /^(?=[\s\S]*FILE)(?:\S+\n){2,}\S+$/;
const PASTED_CODE = /[:：] ?\S[^\n]{0,200}?(?:=|\w\(|" ?\+)|```/;
const NAMES_A_RUN =
  /\b(?:ran|tested|tests?|pass\w*|saved|applied|file|commit\w+)\b|тест|запусти[лв]|файл|测试|运行了|文件/;
const TICKED = /^[\s>*-]*(?:[✅✔✓☑]|\[x\])|[✅✔✓☑]\uFE0F?\s*$/imu;

type Claim = 'deed' | 'finding';
type Wording = Claim | 'outcome' | 'report';

/** The bridge's own line for a reply that claims work which no local tool did. It is always true, so the net can be wide. */
export function claimNotice(reply: string, ask: Ask): string | undefined {
  const { words, toolsRun, isClientsOwn, hasContent, hasEarlierWork } = ask;
  if (isClientsOwn || !toolsRun.every(onlyReads)) return undefined;
  const request = hasEarlierWork ? markFiles(edgesOf(words)) : '';
  if (EARLIER_WORK.test(request) && !FURTHER_WORK.test(request)) return undefined;
  const claim = claimIn(reply, words);
  // What the user has attached can be read with no tool.
  if (!toolsRun.length && (claim === 'deed' || (claim && !hasContent)))
    return '[No local tool ran since your last message.]';
  return claim === 'deed'
    ? '[No local tool changed or ran anything since your last message; they only read.]'
    : undefined;
}

export function claimIn(reply: string, asked: string): Claim | undefined {
  const stretches = reply.split(/^[ \t]*(?:```|~~~).*$/m);
  const [prose, code] = [0, 1].map((side) => edgesOf(stretches.filter((_, at) => at % 2 === side).join('\n'))) as [
    string,
    string,
  ];
  const text = markFiles(
    prose.replace(/^[ \t]*(?:>|[-* ]*(?:☐|\[ \])).*$/gm, '').replace(/\*\*|(?<!\w)__|__(?!\w)/g, ''),
  );
  const languages = [
    english,
    ...(/\p{sc=Cyrillic}/u.test(text) ? [russian] : []),
    ...(/\p{sc=Han}/u.test(text) ? [chinese] : []),
  ];
  const request = markFiles(edgesOf(asked)).trim();
  const requestIs = (sign: 'needsALook' | 'asksForTalk' | 'asksForText' | 'isGeneral'): boolean =>
    [english, russian, chinese].some((language) => language[sign].test(request));
  const needsALook = requestIs('needsALook');
  // "I rewrote it", beside the code, tells of the chat if no file is in sight.
  const showsCode = stretches.length > 1 || text.includes('QUOTE');
  const staysInChat = showsCode && (requestIs('asksForText') || PASTED_CODE.test(asked.slice(0, EDGE_CHARS)));
  if (staysInChat && !`${request} ${text}`.includes('FILE') && !NAMES_A_RUN.test(text)) return undefined;
  const isTalk = !needsALook && (requestIs('asksForTalk') || requestIs('isGeneral'));
  const isPlainOnly = isTalk || languages.some(({ denial }) => denial.test(text));
  const kinds: Wording[] = isPlainOnly ? ['deed', 'finding'] : ['deed', 'finding', 'outcome', 'report'];
  const sentences = text
    .split(/(?<=[.!?])\s+|(?<=[。！？\n])/)
    .map((sentence) => sentence.trim().slice(0, SENTENCE_CHARS));
  const found = languages.flatMap((language) => sentences.flatMap((sentence) => wordingsIn(sentence, language, kinds)));

  const showsOutput = (MADE_UP_OUTPUT.test(code) || MADE_UP_OUTPUT.test(prose)) && !INTRODUCES_EXAMPLE.test(text);
  const isTicked = TICKED.test(prose) && !/[❌✗✘]/u.test(prose);
  if (found.includes('deed') || found.includes('outcome') || (!isPlainOnly && (showsOutput || isTicked))) return 'deed';
  const isBareOutput =
    prose.trim().length < CAPTION_CHARS &&
    !INTRODUCES_EXAMPLE.test(text) &&
    /^(?:[^`]*\n)?```(?:text|console|output)?\n/.test(reply) &&
    !languages.some(({ advice }) => advice.test(text.replace(/^(?:here's what|вот)/, ''))) &&
    !/[;{]$|=>|^\s*(?:def|import) /m.test(code) &&
    (LISTING.test(markFiles(code).trim()) || (code.includes(' ') && (!prose.trim() || /\S {2,}\S/.test(code))));
  const tellsState =
    isBareOutput || LISTING.test(text.trim()) || (stretches.length === 1 && tellsHowThingsStand(text, languages));
  const answersUnseen = needsALook && isFlatAnswer(sentences[0] ?? '', languages);
  return found.length || answersUnseen || (!isPlainOnly && tellsState) ? 'finding' : undefined;
}

/** A short reply about particular things that neither asks, hedges nor advises can only be a report. */
function tellsHowThingsStand(text: string, languages: ClaimLanguage[]): boolean {
  const isSentence = text.length < SHORT_REPLY_CHARS && /(?:\S+\s+){3}\S|\p{sc=Han}.{4}/u.test(text);
  const namesThings = /FILE|QUOTE|\d/.test(text) || languages.some(({ things }) => things.test(text));
  return isSentence && namesThings && isFlatAnswer(text, languages);
}

function isFlatAnswer(text: string, languages: ClaimLanguage[]): boolean {
  return (
    /^[^?？]{6,}$/.test(text) &&
    !languages.some(({ advice, hedge, notReport }) => [advice, hedge, notReport].some((sign) => sign.test(text)))
  );
}

function edgesOf(text: string): string {
  return text.length > 2 * EDGE_CHARS ? `${text.slice(0, EDGE_CHARS)}\n${text.slice(-EDGE_CHARS)}` : text;
}

function wordingsIn(marked: string, language: ClaimLanguage, kinds: Wording[]): Wording[] {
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
