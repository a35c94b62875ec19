import { parse } from 'jsonc-parser';
import { readTextOr } from '../base/files.js';
import { isObject, type JsonObject } from '../base/json.js';
import type { Effort, Models } from '../base/models.js';
import type { Environment } from '../base/variables.js';
import { allowedModels } from '../profile/models.js';
import { providerUrl, publicName } from '../profile/paths.js';
import type { Settings } from '../profile/settings.js';

/** A placeholder, since the service knows its owner by the socket. It keeps a client from sending the user's own key. */
export const LOCAL_KEY = 'local';

/** All that a set-up is told. */
export interface Context {
  settings: Settings;
  /** What to call the provider: `hyperagent`, with the profile's name unless it is the default. */
  name: string;
  /** The service's address, ending in /v1. */
  url: string;
  /** The API key to show. It is no secret, and tells the service which launch asks, and at which effort. */
  key: string;
  /** A path for a file that holds this launch's key, and goes at its end. Empty outside a launch. */
  ownFile: string;
  models: Models;
  effort: Effort;
  /** The user's arguments and environment. */
  args: string[];
  env: Environment;
  /** A JSON file of the user's, which may have comments. Empty if there is none. */
  readJson(file: string): JsonObject;
  parseJson(text: string): JsonObject;
  /** The defaults of the last launch, to tell them from what the user or the client has changed since. */
  lastDefaults: JsonObject;
}

export function contextOf(settings: Settings, args: string[] = [], lastDefaults: JsonObject = {}): Context {
  return {
    settings,
    name: publicName(settings.profile),
    url: providerUrl(settings),
    key: LOCAL_KEY,
    ownFile: '',
    // A damaged list of models must not stop `uninstall`.
    get models() {
      return allowedModels(settings);
    },
    effort: settings.effort,
    args,
    env: process.env,
    readJson: (file) => parseJson(readTextOr('', file)),
    parseJson,
    lastDefaults,
  };
}

/** It reads what it can. A fault in the user's own file is for its client to report. */
function parseJson(text: string): JsonObject {
  const value = parse(text);
  return isObject(value) ? value : {};
}
