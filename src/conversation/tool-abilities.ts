import type { Tool } from './conversation.js';
import { pattern, words } from './patterns.js';

export type Work = 'write' | 'read' | 'directory';

const SHELL = pattern`^(?:.* )?${words('bash shell sh zsh powershell terminal cmd command')}(?: .*)?$|^${words('exec execute run')}$`;

/** A bare verb counts, and so does a verb beside "file"; `todowrite` or `read_email` does not. */
const fileTool = (verbs: string): RegExp =>
  pattern`^${words(verbs)}$|^(?=.*\b${words(verbs)}\b).*\b${words('files? fs patch editor')}\b`;

const ABLE: Record<Work, RegExp> = {
  write: fileTool('write edit multiedit multi_edit patch apply create replace str_replace save append insert update'),
  read: fileTool('read view cat open get show'),
  directory: pattern`\b${words('pwd cwd working_directory current_directory')}\b`,
};

const LOOKS = pattern`\b${words('read view cat get show list ls glob grep find search fetch webfetch websearch codesearch lsp diagnostics stat tree pwd cwd')}\b`;
/** These change only the client's own notes, or ask the user. */
const TALKS = pattern`^${words('todo_?(?:write|read) write_todos update_plan (?:enter|exit)_plan_mode question ask_user_question request_user_input skill think task_(?:create|update|list|get)')}$`;
const ACTS = pattern`\b${words('write edit patch apply create replace save append insert update delete remove move run exec execute set send or and')}\b`;

/** Tools are judged by their names, in any of the usual spellings. */
function spaced(name: string): string {
  return name
    .replace(/([a-z])([A-Z])/g, '$1 $2')
    .replace(/[^A-Za-z]+/g, ' ')
    .toLowerCase()
    .trim();
}

export function canDo({ name }: Tool, work: Work): boolean {
  return SHELL.test(spaced(name)) || ABLE[work].test(spaced(name));
}

/** A tool whose name says nothing may have done anything. */
export function onlyReads(name: string): boolean {
  const said = spaced(name);
  return TALKS.test(said) || (LOOKS.test(said) && !ACTS.test(said) && !SHELL.test(said));
}
