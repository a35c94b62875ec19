// What a client's set-up states so that `launch` can open it. installers/launch/launch.ts carries it out.

import type { JsonObject } from '../base/json.js';
import { atEachEffort, type Model } from '../base/models.js';
import type { Environment } from '../base/variables.js';
import { flagValue } from './arguments.js';
import type { Context } from './context.js';

/** Holds a launch's own key, for a client whose settings are in a file that launches share. */
export const LAUNCH_KEY_VARIABLE = 'HYPERAGENT_LAUNCH_KEY';

export interface Launcher {
  /** For the advice on how to install it. */
  npmPackage?: string;
  /** The arguments that open its last session again. */
  resumeArgs?: string;
  /** Flags that would send its prompts elsewhere. */
  refusedFlags?: RegExp;
  /** A subcommand that would send its prompts elsewhere. */
  refusedCommand?: string;
  /** It throws if a setting of the user's would send prompts elsewhere and can't be overridden. */
  plan(context: Context): LaunchPlan;
}

export interface LaunchPlan {
  /** They go before the user's arguments. */
  flags?: string[];
  /** They go after the user's flags. */
  lastFlags?: string[];
  /** Undefined unsets one. NO_PROXY is set for every client. */
  variables?: Environment;
  /** Path to text. */
  files?: Record<string, string>;
  /** The values in `files` that the user may change. The next launch gets them as `lastDefaults`. */
  defaults?: JsonObject;
  /** Where the client saves a choice in the user's own JSON settings. One of ours there is undone after its exit. */
  savedChoices?: { file: string; path: string[]; isOurs(value: unknown): boolean }[];
}

/** The model that the user's `--model` names, less any effort suffix. If it names none of ours, the first. */
export function chosenModel({ args, models }: Context): Model {
  const alias = flagValue(args, '--model', '-m')?.split(':')[0];
  return models.find((model) => model.alias === alias) ?? models[0];
}

/**
 * The names for a client whose protocol has no field for effort, and the one to start with. A name with no suffix runs at
 * the service's effort, so one that is set for this launch alone needs a suffix.
 */
export function modelChoices({ models, effort, env }: Context): { choices: Model[]; first: string } {
  if (env.HYPERAGENT_EFFORT === undefined) return { choices: atEachEffort(models, effort), first: models[0].alias };
  return { choices: atEachEffort(models), first: `${models[0].alias}:${effort}` };
}
