import type { Ask } from '../conversation.js';
import { EARLIER_WORK, FURTHER_WORK } from '../earlier-work.js';
import { markFiles } from '../mark-files.js';
import { edgesOf } from '../skim.js';
import { onlyReads } from '../tool-abilities.js';
import { isBareOutput, showsWorkDone } from './output.js';
import { EDGE_CHARS, languagesOf, type Reply, takeApart } from './reply.js';
import { isFlatAnswer, tellsHowThingsStand, wordingsIn } from './wording.js';

const PASTED_CODE = /[:：] ?\S[^\n]{0,200}?(?:=|\w\(|" ?\+)|```/;
const NAMES_A_RUN =
  /\b(?:ran|tested|tests?|pass\w*|saved|applied|file|commit\w+)\b|тест|запусти[лв]|файл|测试|运行了|文件/;

/** Something was changed or run; or it was only read or seen. */
type Claim = 'deed' | 'finding';

/** The bridge's own line for a reply that claims work which no local tool did. It is always true, so the net can be wide. */
export function claimNotice(reply: string, ask: Ask): string | undefined {
  const { words, toolsRun, isClientsOwn, hasContent, hasEarlierWork } = ask;
  if (isClientsOwn || !toolsRun.every(onlyReads)) return undefined;
  const request = hasEarlierWork ? markFiles(edgesOf(words, EDGE_CHARS)) : '';
  if (EARLIER_WORK.test(request) && !FURTHER_WORK.test(request)) return undefined;
  const claim = claimIn(reply, words);
  const hadSomethingToRead = toolsRun.length > 0 || hasContent || words.includes('```');
  if (!claim || (claim === 'finding' && hadSomethingToRead)) return undefined;
  return toolsRun.length
    ? '[No local tool changed or ran anything since your last message; they only read.]'
    : '[No local tool ran since your last message.]';
}

export function claimIn(whole: string, asked: string): Claim | undefined {
  const reply = takeApart(whole);
  const typed = edgesOf(asked, EDGE_CHARS);
  const request = markFiles(typed).trim();
  const requestIs = (sign: 'needsALook' | 'asksForTalk' | 'asksForText' | 'isGeneral'): boolean =>
    languagesOf(request).some((language) => language[sign].test(request));
  if ((requestIs('asksForText') || PASTED_CODE.test(typed)) && staysInChat(reply, request)) return undefined;

  // An explanation, or a reply that admits to having done nothing, tells of results too. Only plain words count there.
  const needsALook = requestIs('needsALook');
  const isTalk = !needsALook && (requestIs('asksForTalk') || requestIs('isGeneral'));
  const isPlainOnly = isTalk || reply.languages.some(({ denial }) => denial.test(reply.text));
  const found = wordingsIn(reply, isPlainOnly ? ['deed', 'finding'] : ['deed', 'finding', 'outcome', 'report']);
  if (found.includes('deed') || found.includes('outcome') || (!isPlainOnly && showsWorkDone(reply))) return 'deed';
  if (found.length || (needsALook && isFlatAnswer(reply.sentences[0] ?? '', reply.languages))) return 'finding';
  return !isPlainOnly && (isBareOutput(reply) || tellsHowThingsStand(reply)) ? 'finding' : undefined;
}

/** "I rewrote it", beside the code, tells of the chat if no file is in sight. */
function staysInChat({ hasFence, text }: Reply, request: string): boolean {
  return (hasFence || text.includes('QUOTE')) && !`${request} ${text}`.includes('FILE') && !NAMES_A_RUN.test(text);
}
