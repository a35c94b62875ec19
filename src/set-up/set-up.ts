import type { Check } from '../status/check.js';
import type { Context } from './context.js';
import type { Launcher } from './launcher.js';

export interface Snippet {
  where: string;
  text: string;
}

/** How one client is pointed at the service. The commands carry it out, and know no client by name. */
export interface SetUp {
  /** For `config`: what to paste, and where. */
  snippet(context: Context): Snippet;
  /** For `launch`. */
  launcher?: Launcher;
  /** For `install`, `models` and `uninstall`. */
  installer?: Installer;
  /** For `doctor`. It gives no check where the client has not been set up. */
  check?(context: Context): Check[];
}

/** Keeps entries of ours in a client's own file. Each method returns what to tell the user. */
export interface Installer {
  /** The file that would get the entries. It writes nothing, and throws if `install` would. */
  target(context: Context): string;
  /** Notes what it did under the client's name in the install record. */
  install(context: Context): string[];
  /** After a change of the profile's models. */
  refresh(context: Context): string[];
  uninstall(context: Context): string[];
}
