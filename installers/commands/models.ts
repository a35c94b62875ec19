import path from 'node:path';
import { ourCommand } from '../../src/base/advice.js';
import { BridgeError } from '../../src/base/errors.js';
import { withLock } from '../../src/base/file-lock.js';
import { DEFAULT_MODELS, describeModel } from '../../src/base/models.js';
import { loadSetUps } from '../../src/clients/index.js';
import type { LocalState } from '../../src/local-state.js';
import { allowedModels, type SavedModel, savedModelSchema, savedModels, saveModels } from '../../src/profile/models.js';
import { statePath } from '../../src/profile/paths.js';
import { contextOf } from '../../src/set-up/context.js';
import { isSkipped, readInstallRecord } from '../../src/set-up/install-record.js';
import { say, sayJson, sayTable } from '../terminal.js';

export function listModels({ settings }: LocalState, { json }: { json: boolean }): void {
  const added = savedModels(settings).map(({ alias }) => alias);
  const models = allowedModels(settings).map((model) => ({
    ...describeModel(model),
    source: added.includes(model.alias) ? 'added' : 'default',
  }));
  if (json) sayJson({ models });
  else
    sayTable([
      ['alias', 'name', 'id', 'runtime', 'context', 'output', 'source'],
      ...models.map((model) => Object.values(model).map(String)),
    ]);
}

export async function addModel(
  state: LocalState,
  { alias, id, name, runtime, context, output }: SavedModel,
): Promise<void> {
  const { data: model, error } = savedModelSchema.safeParse({ alias, id, name, runtime, context, output });
  if (!model) {
    const causes = error.issues.map(
      ({ path: [key], message }) => `${key === 'alias' ? 'The alias' : `--${String(key)}`} ${message}.`,
    );
    throw new BridgeError('bad_request', causes.join(' '), 'Nothing was saved.');
  }
  await changeModels(state, (saved) => [...saved.filter((other) => other.alias !== alias), model]);
  const added = allowedModels(state.settings).find((other) => other.alias === alias);
  say(
    `${alias} is now ${id}, on ${added?.runtimeId}, with a context of ${added?.contextTokens} tokens and an output of ${added?.outputTokens}.`,
  );
  if (state.signIn.exists())
    say(`On the sign-in route the agent decides the model: ${alias} uses the agent named “${added?.name}”.`);
}

export async function removeModel(state: LocalState, { alias }: { alias: string }): Promise<void> {
  const original = DEFAULT_MODELS.find((model) => model.alias === alias);
  await changeModels(state, (saved) => {
    if (saved.some((model) => model.alias === alias)) return saved.filter((model) => model.alias !== alias);
    const reason = original
      ? `${alias} is a default model, and has not been changed.`
      : `There is no model ${JSON.stringify(alias)}.`;
    throw new BridgeError('not_found', reason, `${ourCommand('models')} shows which were added.`);
  });
  say(original ? `${alias} is ${original.modelId} again.` : `${alias} is no longer allowed.`);
}

function changeModels({ settings, store }: LocalState, change: (saved: SavedModel[]) => SavedModel[]): Promise<void> {
  return withLock(path.join(statePath(settings, 'locks'), 'models'), 'has held the list of models', async () => {
    saveModels(settings, change(savedModels(settings)));
    // MCP servers tell their hosts that the tools have changed.
    await store.notifier.notify();
    for (const [client, { installer }] of await loadSetUps()) {
      if (!installer || isSkipped(readInstallRecord(settings), client)) continue;
      for (const line of installer.refresh(contextOf(settings))) say(line);
    }
  });
}
