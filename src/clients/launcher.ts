// What a client's file states so that `launch` can open it. installers/launch/launch.ts carries it out.
import type { JsonObject } from '../base/json.js';
import { atEachEffort, type Effort, type Model, type Models } from '../base/models.js';
import type { Environment } from '../base/variables.js';

/** A placeholder, since the service knows its owner by the socket. It keeps a client from sending the user's own key. */
export const LOCAL_KEY = 'local';

/** Holds a launch's own key, for a client whose settings are in a file that launches share. */
export const LAUNCH_KEY_VARIABLE = 'HYPERAGENT_LAUNCH_KEY';

export interface Launcher {
  /** Its name on PATH, and after `launch`. */
  program: string;
  /** For the advice on how to install it. */
  npmPackage?: string;
  /** The arguments that open its last session again. */
  resumeArgs?: string;
  /** Flags that would send its prompts elsewhere. */
  refusedFlags?: RegExp;
  /** A subcommand that would send its prompts elsewhere. */
  refusedCommand?: string;
  /** It throws if a setting of the user's would send prompts elsewhere and can't be overridden. */
  plan(context: LaunchContext): LaunchPlan;
}

export interface LaunchContext {
  /** What to call the provider: `hyperagent`, with the profile's name unless it is the default. */
  name: string;
  /** The service's address, ending in /v1. */
  url: string;
  /** The API key to show. It is no secret, and tells the service which launch asks. */
  key: string;
  models: Models;
  effort: Effort;
  /** The user's arguments and environment. */
  args: string[];
  env: Environment;
  /** The folder for files of ours. */
  folder: string;
  /** A JSON file of the user's, which may have comments. Empty if there is none. */
  readJson(file: string): JsonObject;
  parseJson(text: string): JsonObject;
  /** The defaults of the last launch, to tell them from what the user or the client has changed since. */
  lastDefaults: JsonObject;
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

/** After `--`, words are no longer flags. */
export function flagsIn(args: string[]): string[] {
  return args.includes('--') ? args.slice(0, args.indexOf('--')) : args;
}

/** The value that the user gave last for any of these flags, as `--flag value` or `--flag=value`. */
export function flagValue(args: string[], ...names: string[]): string | undefined {
  const words = flagsIn(args).flatMap((word) => /^(--[^=]+)=(.*)$/s.exec(word)?.slice(1) ?? word);
  const at = words.findLastIndex((word) => names.includes(word));
  return at === -1 ? undefined : words[at + 1];
}

/** The model that the user's `--model` names, less any effort suffix. If it names none of ours, the first. */
export function chosenModel({ args, models }: LaunchContext): Model {
  const alias = flagValue(args, '--model', '-m')?.split(':')[0];
  return models.find((model) => model.alias === alias) ?? models[0];
}

/**
 * The names for a client whose protocol has no field for effort, and the one to start with. A name with no suffix runs at
 * the service's effort, so one that is set for this launch alone needs a suffix.
 */
export function modelChoices({ models, effort, env }: LaunchContext): { choices: Model[]; first: string } {
  if (env.HYPERAGENT_EFFORT === undefined) return { choices: atEachEffort(models, effort), first: models[0].alias };
  return { choices: atEachEffort(models), first: `${models[0].alias}:${effort}` };
}

/**
 * The variables that keep a proxy from the service's address, and leave it in use for everything else.
 * `sources` are the environments that the client reads, and the last that has a list of exempt hosts holds.
 */
export function proxyExemption(...sources: unknown[]): { NO_PROXY: string; no_proxy: string } {
  const lists = sources.map((env) => Object(env).no_proxy || Object(env).NO_PROXY);
  const given = String(lists.findLast(Boolean) ?? '');
  const list = exemptsLoopback(given) ? given : [given, '127.0.0.1'].filter(Boolean).join();
  return { NO_PROXY: list, no_proxy: list };
}

export function exemptsLoopback(list: string): boolean {
  return list.trim() === '*' || list.split(',').some((host) => host.trim() === '127.0.0.1');
}
