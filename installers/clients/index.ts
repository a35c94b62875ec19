import { CLIENTS } from '../../src/clients/caller.js';
import { anthropicSetUp, clineSetUp, launchedSetUp, openAiSetUp, openClawSetUp, piSnippet } from './by-hand.js';
import { claudeCodeSetUp } from './claude-code.js';
import { codexSetUp } from './codex.js';
import { openCodeSetUp } from './opencode/index.js';
import type { ClientSetUp } from './set-up.js';

const launched = Object.fromEntries(
  CLIENTS.flatMap(({ launcher }) => (launcher ? [[launcher.program, launchedSetUp(launcher)]] : [])),
);

/** A client with a `launcher` in src/clients is added automatically. The first three need more, for `doctor` and `config`. */
export const SET_UPS: Record<string, ClientSetUp> = {
  opencode: openCodeSetUp,
  codex: codexSetUp,
  claude: claudeCodeSetUp,
  ...launched,
  pi: { ...launched.pi, snippet: piSnippet },
  openclaw: openClawSetUp,
  cline: clineSetUp,
  openai: openAiSetUp,
  anthropic: anthropicSetUp,
};

export const LAUNCHABLE: string[] = Object.keys(SET_UPS).filter((name) => SET_UPS[name]?.launcher);
