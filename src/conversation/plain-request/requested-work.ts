import { chinese } from './chinese.js';
import { english } from './english.js';
import type { Language, Work } from './language.js';
import { markFiles } from './mark-files.js';
import { russian } from './russian.js';

/** A request stands at the start or the end of a long paste. */
const EDGE_CHARS = 1500;
const CLAUSE_CHARS = 400;

/** The kinds of local work that a message plainly asks for. A miss is cheaper than a needless repair. */
export function requestedWork(message: string): Work[] {
  const outsideFences = message.split('```').filter((_, at) => at % 2 === 0);
  const whole = outsideFences.join(' “…” ');
  const edges = whole.length > 2 * EDGE_CHARS ? `${whole.slice(0, EDGE_CHARS)}\n… ${whole.slice(-EDGE_CHARS)}` : whole;
  const text = markFiles(edges);
  const languages = [english, /\p{sc=Cyrillic}/u.test(text) && russian, /\p{sc=Han}/u.test(text) && chinese];
  return languages.flatMap((language) => (language ? workIn(text, language) : []));
}

function workIn(text: string, language: Language): Work[] {
  if (language.talkOnly.test(text)) return [];
  const found: Work[] = [];
  let fileIsKnown = false;
  for (const sentence of text.split(/(?<=[.!?;])\s+|(?<=[。！？；\n])/)) {
    const clauses = sentence.split(language.clauseBreak).map((clause) => clause.trim().slice(0, CLAUSE_CHARS));
    for (const [at, raw] of clauses.entries()) {
      const clause = withoutLeadIn(raw, language);
      const work = workInClause(clause, language, fileIsKnown, clauses[at + 1] ?? '');
      if (work === 'text' || (!work && language.notRequest.test(clause))) break;
      if (work) found.push(work);
      fileIsKnown ||= language.file.test(raw);
    }
    fileIsKnown ||= sentence.includes('FILE');
  }
  return language.noChanges.test(text) ? found.filter((work) => work !== 'write') : found;
}

function withoutLeadIn(clause: string, language: Language): string {
  const rest = clause.replace(/^(?:[-*>"'(“«\s]|\d+[.)])+/, '').replace(language.leadIn, '');
  return rest === clause ? rest : withoutLeadIn(rest, language);
}

function workInClause(
  clause: string,
  language: Language,
  fileIsKnown: boolean,
  next: string,
): Work | 'text' | undefined {
  if (language.asksDirectory.test(clause)) return 'directory';
  if (language.asksContents.test(clause)) return 'read';
  const work = language.readVerb.test(clause) ? 'read' : language.writeVerb.test(clause) ? 'write' : undefined;
  if (!work) return undefined;
  if (language.wantsText.test(clause)) {
    return language.destination.test(clause) || (fileIsKnown && /FILE/.test(next)) ? work : 'text';
  }
  return language.file.test(clause) || (fileIsKnown && language.refersBack.test(clause)) ? work : undefined;
}
