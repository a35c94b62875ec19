import { parse } from 'jsonc-parser';
import { readTextOr } from '../../src/base/files.js';
import { isObject, type JsonObject } from '../../src/base/json.js';
import { type LaunchContext, LOCAL_KEY } from '../../src/clients/launcher.js';
import { allowedModels } from '../../src/profile/models.js';
import { providerUrl, publicName } from '../../src/profile/paths.js';
import type { Settings } from '../../src/profile/settings.js';

export function launchContext(settings: Settings, args: string[] = [], lastDefaults: JsonObject = {}): LaunchContext {
  return {
    name: publicName(settings.profile),
    url: providerUrl(settings),
    key: LOCAL_KEY,
    models: allowedModels(settings),
    effort: settings.effort,
    args,
    env: process.env,
    folder: settings.configDir,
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
