import { anthropicSetUp, clineSetUp, openAiSetUp, piSetUp } from './by-hand.js';
import { claudeCodeSetUp } from './claude-code.js';
import { codexSetUp } from './codex.js';
import { openCodeSetUp } from './opencode/index.js';
import type { ClientSetUp } from './set-up.js';

export const LAUNCHABLE = { codex: codexSetUp, claude: claudeCodeSetUp };

export const SET_UPS = {
  opencode: openCodeSetUp,
  ...LAUNCHABLE,
  pi: piSetUp,
  cline: clineSetUp,
  openai: openAiSetUp,
  anthropic: anthropicSetUp,
} satisfies Record<string, ClientSetUp>;
