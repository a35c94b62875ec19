// What a tool can do is judged by the words in its name, such as `write_file` or `readFile`.
import type { Tool } from './conversation.js';

export type FileAction = 'write' | 'read' | 'directory';

const setOf = (words: string): ReadonlySet<string> => new Set(words.split(' '));

const SHELL = setOf('bash shell sh zsh powershell terminal cmd command');
const RUN = setOf('exec execute run');
const FILE = setOf('file files fs patch editor str');
const VERBS: Record<FileAction, ReadonlySet<string>> = {
  write: setOf('write edit multi multiedit patch apply create replace save append insert update'),
  read: setOf('read view cat open get show'),
  directory: setOf('pwd cwd'),
};
const LOOKS = setOf(
  'read view cat get show list ls glob grep find search fetch webfetch websearch lsp stat tree pwd cwd',
);
/** Such a tool changes only the client's own notes, or asks the user. */
const TALKS = setOf('todo todos todowrite todoread plan question ask skill think');

const THINGS = setOf('file files dir directory image web code mcp resource resources templates');
const SUBAGENT = /^(?:task|agent|subagent|(?:\w+__)?spawn_agent)$/i;

function wordsOf(name: string): string[] {
  return name
    .replace(/([a-z])([A-Z])/g, '$1 $2')
    .toLowerCase()
    .split(/[^a-z]/)
    .filter(Boolean);
}

/** A shell can do anything. A bare verb counts, and so does one beside "file"; `todowrite` and `read_email` don't. */
export function canDo({ name }: Pick<Tool, 'name'>, work: FileAction): boolean {
  const words = wordsOf(name);
  const has = (set: ReadonlySet<string>): boolean => words.some((word) => set.has(word));
  const isOnly = (set: ReadonlySet<string>): boolean => words.length > 0 && words.every((word) => set.has(word));
  return has(SHELL) || isOnly(RUN) || isOnly(VERBS[work]) || (has(VERBS[work]) && has(FILE));
}

/** A tool whose name says nothing, such as a subagent, may have changed anything. */
export function mayChangeFiles(name: string): boolean {
  const words = wordsOf(name);
  if (canDo({ name }, 'write')) return true;
  if (words.some((word) => TALKS.has(word))) return false;
  return !words.some((word) => LOOKS.has(word)) || words.some((word) => VERBS.write.has(word) || RUN.has(word));
}

/** Every word has to say so, since `delete_list` or `get_and_reset` may do more. */
export function onlyLooks(name: string): boolean {
  const words = wordsOf(name);
  return words.some((word) => LOOKS.has(word)) && words.every((word) => LOOKS.has(word) || THINGS.has(word));
}

export function startsSubagent(name: string): boolean {
  return SUBAGENT.test(name);
}
