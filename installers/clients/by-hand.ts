// What `config` prints for the clients that need no more than that.
import path from 'node:path';
import { ourCommand, shellQuoted } from '../../src/base/advice.js';
import { aliasesOf, atEachEffort } from '../../src/base/models.js';
import { type Launcher, LOCAL_KEY, proxyExemption } from '../../src/clients/launcher.js';
import { piProvider } from '../../src/clients/pi.js';
import { serviceOrigin } from '../../src/profile/paths.js';
import { launchContext } from '../launch/context.js';
import type { ClientSetUp } from './set-up.js';

/** The snippet is what `launch` would do, as a script. */
export function launchedSetUp(launcher: Launcher): ClientSetUp {
  return {
    launcher: () => launcher,
    snippet(settings) {
      // The user's own variables and files may hold keys.
      const context = { ...launchContext(settings), env: {}, readJson: () => ({}) };
      const { files = {}, variables, flags = [], lastFlags = [] } = launcher.plan(context);
      const lines = [
        ...Object.entries(files).map(
          ([file, text]) =>
            `mkdir -p ${shellQuoted(path.dirname(file))}\nprintf %s ${shellQuoted(text)} > ${shellQuoted(file)}`,
        ),
        ...Object.entries({ ...proxyExemption(process.env), ...variables }).map(([name, value]) =>
          value === undefined ? `unset ${name}` : `export ${name}=${shellQuoted(value)}`,
        ),
        [launcher.program, ...flags, ...lastFlags].map(shellQuoted).join(' '),
      ];
      return { where: `${ourCommand(`launch ${launcher.program}`)} does this for you.`, text: lines.join('\n') };
    },
  };
}

export const piSnippet: ClientSetUp['snippet'] = (settings) => {
  const context = launchContext(settings);
  return {
    where: `${ourCommand('launch pi')} needs no file. By hand, add this to ~/.pi/agent/models.json and run \`pi --thinking ${settings.effort}\`.`,
    text: JSON.stringify({ providers: { [context.name]: piProvider(context) } }, null, 2),
  };
};

export const openClawSetUp: ClientSetUp = {
  snippet(settings) {
    const { name, url, models, effort } = launchContext(settings);
    const provider = {
      baseUrl: url,
      apiKey: LOCAL_KEY,
      api: 'openai-completions',
      models: atEachEffort(models, effort).map((model) => ({
        id: model.alias,
        name: model.name,
        contextWindow: model.contextTokens,
        maxTokens: model.outputTokens,
      })),
    };
    return {
      where: `Merge this into ~/.openclaw/openclaw.json, and choose the model ${name}/${models[0].alias}. Each heartbeat is then a billed turn.`,
      text: JSON.stringify({ models: { providers: { [name]: provider } } }, null, 2),
    };
  },
};

export const clineSetUp: ClientSetUp = {
  snippet(settings) {
    const { url, models } = launchContext(settings);
    return {
      where: "Enter these in Cline's settings.",
      text: `API Provider: OpenAI Compatible
Base URL: ${url}
API Key: ${LOCAL_KEY}
Model ID: ${models[0].alias}
Context Window Size: ${models[0].contextTokens}
Max Output Tokens: ${models[0].outputTokens}`,
    };
  },
};

function sdkSetUp(maker: string, suffix: string): ClientSetUp {
  const prefix = maker.toUpperCase();
  return {
    snippet: (settings) => ({
      where: `${maker}'s SDKs read these variables. Ask for one of the models in the comment.`,
      text: `export ${prefix}_BASE_URL=${serviceOrigin(settings)}${suffix}
export ${prefix}_API_KEY=${LOCAL_KEY}
# models: ${aliasesOf(launchContext(settings).models).join(', ')}`,
    }),
  };
}

export const openAiSetUp: ClientSetUp = sdkSetUp('OpenAI', '/v1');
export const anthropicSetUp: ClientSetUp = sdkSetUp('Anthropic', '');
