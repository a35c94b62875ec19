#!/usr/bin/env node
// The stdio MCP server. Nothing but protocol may go to stdout.
import { runStdio } from '../installers/commands/stdio.js';
import { exitWith } from '../installers/exit.js';

await exitWith(async () => runStdio({ profile: undefined }));
