import path from 'node:path';
import { ourCommand, shellQuoted } from '../base/advice.js';
import type { Environment } from '../base/variables.js';
import type { Context } from './context.js';
import type { Launcher } from './launcher.js';
import { proxyExemption } from './proxy.js';
import type { Snippet } from './set-up.js';

/** As lines for a shell. */
export function exportsOf(variables: Environment): string[] {
  return Object.entries(variables).map(([name, value]) =>
    value === undefined ? `unset ${name}` : `export ${name}=${shellQuoted(value)}`,
  );
}

/** What `launch` would do, as a script. */
export function launchScript(program: string, launcher: Launcher, context: Context): Snippet {
  // The user's own variables and files may hold keys.
  const {
    files = {},
    variables,
    flags = [],
    lastFlags = [],
  } = launcher.plan({ ...context, env: {}, readJson: () => ({}) });
  const lines = [
    ...Object.entries(files).map(
      ([file, text]) =>
        `mkdir -p ${shellQuoted(path.dirname(file))}\nprintf %s ${shellQuoted(text)} > ${shellQuoted(file)}`,
    ),
    ...exportsOf({ ...proxyExemption(context.env), ...variables }),
    [program, ...flags, ...lastFlags].map(shellQuoted).join(' '),
  ];
  return { where: `${ourCommand(`launch ${program}`)} does this for you.`, text: lines.join('\n') };
}
