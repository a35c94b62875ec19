import { cline } from './cline.js';
import type { Habits } from './habits.js';
import { openCode } from './opencode.js';
import { qwenCode } from './qwen-code.js';
import { zed } from './zed.js';

export const KNOWN_CLIENTS: readonly Habits[] = [openCode, cline, qwenCode, zed];
