import type { SetUp } from '../set-up/set-up.js';
import type { Habits } from './habits.js';

/** All that we know of one client. */
export interface Client {
  /** Its name after `launch` and `config`. For `launch`, that is also its name on PATH. */
  name: string;
  /** What its requests mean. */
  habits?: Habits;
  /** It is loaded only by a command that needs it, and never by the service. */
  loadSetUp?(): Promise<SetUp>;
}
