import type { SetUp } from '../set-up/set-up.js';
import { claudeCode } from './claude-code/index.js';
import type { Client } from './client.js';
import { cline } from './cline/index.js';
import { codex } from './codex/index.js';
import { copilot } from './copilot/index.js';
import { kilo } from './kilo/index.js';
import { openClaw } from './openclaw/index.js';
import { openCode } from './opencode/index.js';
import { pi } from './pi/index.js';
import { qwenCode } from './qwen-code/index.js';
import { anthropicSdks, openAiSdks } from './sdks/index.js';
import { zed } from './zed.js';

/** The one list of clients. A new one needs its folder, and a line here. */
export const CLIENTS: readonly Client[] = [
  openCode,
  codex,
  claudeCode,
  kilo,
  qwenCode,
  pi,
  copilot,
  openClaw,
  cline,
  zed,
  openAiSdks,
  anthropicSdks,
];

/** By the clients' names. */
export async function loadSetUps(): Promise<Map<string, SetUp>> {
  const loading = CLIENTS.flatMap(({ name, loadSetUp }) => loadSetUp?.().then((setUp) => [name, setUp] as const) ?? []);
  return new Map(await Promise.all(loading));
}
