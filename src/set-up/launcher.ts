// What a client's set-up states so that `launch` can open it. installers/launch/launch.ts carries it out.

import { BridgeError } from '../base/errors.js';
import type { JsonObject } from '../base/json.js';
import type { Model } from '../base/models.js';
import type { Environment } from '../base/variables.js';
import { flagsIn, flagValue } from './arguments.js';
import type { Context } from './context.js';

export interface Launcher {
  /** For the advice on how to install it. */
  npmPackage?: string;
  /** The arguments that open its last session again. */
  resumeArgs?: string;
  /** Flags that would send its prompts elsewhere. */
  refusedFlags?: RegExp;
  /** A subcommand that would send its prompts elsewhere. */
  refusedCommand?: string;
  /** Subcommands that ask no model, and count only as the first argument. They get none of our flags. */
  ownCommands?: string[];
  /** For `context.ownFile`, where the client cares. */
  ownFileExtension?: string;
  /** Where the client saves a choice of model in the user's own JSON settings. One of ours is undone after its exit. */
  savedChoice?(context: Context): SavedChoice;
  /** The file of ours that the user may add to. */
  editable?: {
    isAt(file: string): boolean;
    /** Whether its text holds anything of the user's. */
    hasAdditions(file: string, context: Context): boolean;
  };
  /** It throws if a setting of the user's would send prompts elsewhere and can't be overridden. */
  plan(context: Context): LaunchPlan;
}

export interface SavedChoice {
  file: string;
  paths: string[][];
  /** Given the values at those paths. */
  isOurs(...values: unknown[]): boolean;
}

export interface LaunchPlan {
  /** They go before the user's arguments. */
  flags?: string[];
  /** They go after the user's flags. */
  lastFlags?: string[];
  /** Undefined unsets one. NO_PROXY is set for every client. */
  variables?: Environment;
  /** Path to text. Launches share them. */
  files?: Record<string, string>;
  /** The text of `context.ownFile`. */
  ownFile?: string;
  /** The values in `files` that the user may change. The next launch gets them as `lastDefaults`. */
  defaults?: JsonObject;
}

/** The model that the user's `--model` names, less any effort suffix. If it names none of ours, the first. */
export function chosenModel({ args, models }: Context): Model {
  const alias = flagValue(args, '--model', '-m')?.split(':')[0];
  return models.find((model) => model.alias === alias) ?? models[0];
}

export function refuseArguments(program: string, { refusedFlags, refusedCommand }: Launcher, args: string[]): void {
  const refused = flagsIn(args).find((word, at) => refusedFlags?.test(word) || (at === 0 && word === refusedCommand));
  if (!refused) return;
  const reason = `${refused.split('=')[0]} would replace the settings that point ${program} at Hyperagent.`;
  throw new BridgeError('bad_request', reason, `Leave it out, or run plain \`${program}\`.`);
}
