#!/usr/bin/env node
import { exitWith } from './exit.js';

// As when the output goes to `head`.
process.stdout.on('error', () => {});

// Claude Code runs this command after every message, so it skips the time that loading the parser takes.
if (process.argv.slice(2).join(' ') === 'status --line')
  await exitWith(async () => (await import('./commands/status-line.js')).showStatusLine(process.env));
else await import('./flags/index.js');
