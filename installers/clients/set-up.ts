import type { Launcher } from '../../src/clients/launcher.js';
import type { Settings } from '../../src/profile/settings.js';
import type { Check } from '../../src/status/check.js';

/** How one client is pointed at the service. */
export interface ClientSetUp {
  /** For `config`: what to paste, and where. */
  snippet(settings: Settings): { where: string; text: string };
  /** For `launch`. */
  launcher?(settings: Settings): Launcher;
  /** For `doctor`. It gives no check where the client has not been set up. */
  check?(settings: Settings): Check[];
}
