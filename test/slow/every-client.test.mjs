// What `launch` promises, for every real client.
import { describe, expect } from 'vitest';
import { CLIENTS, launcher } from '../support/real-clients.mjs';
import { test } from '../support/test.mjs';

const KEY = 'my-own-key';
const openCodeFile = (url) => ({
  model: 'mine/m',
  small_model: 'mine/m',
  provider: { mine: { npm: '@ai-sdk/openai-compatible', options: { baseURL: url, apiKey: KEY }, models: { m: {} } } },
});

/** A user's own files, which name a proxy and a provider at `url`. */
const OWN_FILES = {
  codex: (url) => ({
    '.codex/.env': `HTTP_PROXY=${url}\n`,
    '.codex/config.toml': `model_provider = "mine"\n[model_providers.mine]\nname = "Mine"\nbase_url = "${url}"\n`,
  }),
  claude: (url) => ({
    '.claude/settings.json': { env: { ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: KEY }, apiKeyHelper: `echo ${KEY}` },
    'project/.claude/settings.json': { env: { HTTP_PROXY: url, HTTPS_PROXY: url, NO_PROXY: 'example.com' } },
  }),
  opencode: (url) => ({ 'project/opencode.json': openCodeFile(url), 'project/.env': `HTTP_PROXY=${url}\n` }),
  'opencode 2': (url) => ({ 'project/opencode.json': openCodeFile(url), 'project/.env': `HTTP_PROXY=${url}\n` }),
  kilo: (url) => ({ 'project/kilo.json': openCodeFile(url), 'project/.env': `HTTP_PROXY=${url}\n` }),
  pi: (url) => ({
    '.pi/agent/settings.json': { httpProxy: url, defaultProvider: 'mine', defaultModel: 'fable-5' },
    '.pi/agent/models.json': {
      providers: { mine: { baseUrl: url, api: 'openai-completions', apiKey: KEY, models: [{ id: 'fable-5' }] } },
    },
  }),
  copilot: (url) => ({ '.copilot/settings.json': { proxyUrl: url, model: 'mine' } }),
  qwen: (url) => ({
    '.qwen/settings.json': {
      $version: 4,
      proxy: url,
      fastModel: 'mine',
      model: { name: 'mine' },
      modelProviders: { openai: ['mine', 'fable-5'].map((id) => ({ id, baseUrl: url, envKey: 'ANTHROPIC_API_KEY' })) },
    },
  }),
};

describe.each(Object.entries(CLIENTS))('%s', (client, { args, write }) => {
  test('writes a file in two turns on one thread, at the effort of the setting', async ({ rig, standIn }) => {
    standIn.script = ({ number, call }) =>
      number ? ['All ', { type: 'thinking', content: 'Hm.' }, 'done.'] : call(...write(rig.path('project/hello.txt')));
    await rig.serve({ HYPERAGENT_EFFORT: 'high' });
    const { status, all } = await launcher(rig, client, { HYPERAGENT_EFFORT: 'high' })(...args, 'Create hello.txt');
    expect([status, all]).toEqual([0, expect.stringContaining('All done.')]);
    expect([rig.read('project/hello.txt'), standIn.counts]).toEqual(['hello', { threads: 1, turns: 2 }]);
    expect((await rig.books())[0]).toMatchObject({
      effort: 'high',
      client: expect.stringMatching(new RegExp(`^${client.split(' ')[0]}`, 'i')),
    });
    expect((await rig.json(['usage', '--by', 'project'])).usage).toMatchObject([
      { project: rig.path('project'), turns: 2 },
    ]);
  });

  test('shows a failed turn, and pays for it once', async ({ rig, standIn }) => {
    standIn.script = () => ['Let me', { type: 'error', content: 'Sandbox overloaded: timed out' }];
    await rig.serve();
    const { all } = await launcher(rig, client)(...args, 'Hello');
    expect([all.replaceAll('\u200C', ''), standIn.turns.length]).toEqual([
      expect.stringContaining('Sandbox overloaded'),
      1,
    ]);
  });

  test("sends no prompt to the user's proxy or provider, and no key of theirs to us", async ({ rig }) => {
    const [strays, heard] = [[], []];
    const other = await rig.server((call) => strays.push(call) && call.send(402));
    const health = {
      status: 'ok',
      version: '0',
      build: 0,
      pid: 1,
      session: 'valid',
      route: 'session',
      profile: 'default',
    };
    const spy = await rig.server((call) =>
      call.path === '/health'
        ? call.send(200, health)
        : heard.push(call) && call.send(402, { error: { message: 'No' } }),
    );
    const files = Object.entries(OWN_FILES[client](other.url)).map(([name, content]) => {
      const text = typeof content === 'string' ? content : JSON.stringify(content);
      return [rig.write(name, text), content];
    });
    const keys = { OPENAI_API_KEY: KEY, ANTHROPIC_API_KEY: KEY, COPILOT_PROVIDER_BEARER_TOKEN: KEY };
    await launcher(rig, client, { ...keys, HYPERAGENT_PROVIDER_PORT: String(spy.port) })(...args, 'private words');
    const hasPrompt = ({ body }) => JSON.stringify(body).includes('private words');
    expect([heard.some(hasPrompt), strays.some(hasPrompt)]).toEqual([true, false]);
    expect(JSON.stringify(heard.map(({ headers }) => headers))).not.toContain(KEY);
    // OpenCode and Kilo add a $schema to any file of theirs, launched or not.
    for (const [file, content] of files) {
      if (typeof content === 'string') expect(rig.read(file)).toBe(content);
      else expect({ ...JSON.parse(rig.read(file)), $schema: undefined }).toEqual(content);
    }
  });
});

test.for([
  ['pi', ['--model', 'gpt-5.6-sol:low']],
  ['copilot', ['--model', 'gpt-5.6-sol', '--reasoning-effort', 'low']],
  ['qwen', ['-m', 'gpt-5.6-sol:low']],
])('%s takes the model and effort of %j', async ([client, flags], { rig, standIn }) => {
  await rig.serve();
  await launcher(rig, client)(...flags, ...CLIENTS[client].args, 'Hello');
  expect(standIn.turns[0].thread).toMatchObject({ modelId: 'openai/gpt-5.6-sol', effort: 'low' });
});
