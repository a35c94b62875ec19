#!/usr/bin/env node
// The stdio MCP server. Nothing but protocol may go to stdout.
import { controlOf } from '../installers/control.js';
import { exitWith } from '../installers/exit.js';
import { serveStdio } from './mcp/stdio.js';
import { loadSettings } from './profile/settings.js';

await exitWith(() => serveStdio(loadSettings(process.env), controlOf));
