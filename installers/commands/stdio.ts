import { serveStdio } from '../../service/stdio-server.js';
import { loadSettings } from '../../src/profile/settings.js';
import { controlOf } from '../control.js';
import { environmentOf, type ProfileFlag } from '../profile-flag.js';

export function runStdio(flags: ProfileFlag): Promise<void> {
  return serveStdio(loadSettings(environmentOf(flags)), controlOf);
}
