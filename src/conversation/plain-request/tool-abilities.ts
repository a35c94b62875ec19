import type { Tool } from '../conversation.js';
import { pattern, type Work, words } from './language.js';

const SHELL = pattern`^(?:.* )?${words('bash shell sh zsh powershell terminal cmd command')}(?: .*)?$|^${words('exec execute run')}$`;

/** A bare verb counts, and so does a verb beside "file"; `todowrite` or `read_email` does not. */
const fileTool = (verbs: string): RegExp =>
  pattern`^${words(verbs)}$|^(?=.*\b${words(verbs)}\b).*\b${words('files? fs patch editor')}\b`;

const ABLE: Record<Work, RegExp> = {
  write: fileTool('write edit multiedit multi_edit patch apply create replace str_replace save append insert update'),
  read: fileTool('read view cat open get show'),
  directory: pattern`\b${words('pwd cwd working_directory current_directory')}\b`,
};

/** Judges by the tool's name, in any of the usual spellings. */
export function canDo({ name }: Tool, work: Work): boolean {
  const spaced = name
    .replace(/([a-z])([A-Z])/g, '$1 $2')
    .replace(/[^A-Za-z]+/g, ' ')
    .toLowerCase()
    .trim();
  return SHELL.test(spaced) || ABLE[work].test(spaced);
}
