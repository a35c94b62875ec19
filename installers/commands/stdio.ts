import { serveStdio } from '../../service/stdio-server.js';
import { loadSettings } from '../../src/profile/settings.js';
import { controlOf } from '../control.js';
import type { ProfileFlag } from '../flags/shared.js';
import { environmentOf } from './profile.js';

export function runStdio(flags: ProfileFlag): Promise<void> {
  return serveStdio(loadSettings(environmentOf(flags)), controlOf);
}
