import { claudeCode } from './claude-code.js';
import { cline } from './cline.js';
import { codex } from './codex.js';
import type { Habits } from './habits.js';
import { openCode } from './opencode.js';
import { qwenCode } from './qwen-code.js';
import { zed } from './zed.js';

export const KNOWN_CLIENTS: readonly Habits[] = [codex, claudeCode, openCode, cline, qwenCode, zed];
