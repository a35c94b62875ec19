// What each client's set-up prints and refuses.
import { expect, test } from 'vitest';
import { loadSetUps } from '../../src/clients/index.js';
import { launchConfig } from '../../src/clients/opencode/config.js';
import { loadSettings } from '../../src/profile/settings.js';
import { contextOf } from '../../src/set-up/context.js';
import { refuseArguments } from '../../src/set-up/launcher.js';

const setUps = await loadSetUps();
const settings = loadSettings({
  XDG_CONFIG_HOME: '/no/such/folder',
  HYPERAGENT_PROVIDER_PORT: '9123',
  HYPERAGENT_API_KEY: 'a-very-secret-api-key',
});

/** A user with no files or variables, but for one file with that ending. */
function contextWith(ending, content) {
  return { ...contextOf(settings), env: {}, readJson: (file) => (file.endsWith(ending) ? content : {}) };
}

test.for([...setUps.keys()])('the snippet for %s names this port, and no key', (client) => {
  const snippet = JSON.stringify(setUps.get(client).snippet(contextWith('none')));
  expect(snippet).toContain('http://127.0.0.1:9123');
  expect(snippet).not.toContain('secret');
});

test.for([
  ['pi', ['--provider', 'mine'], '--provider'],
  ['codex', ['exec', '-p', 'mine'], '-p'],
  ['kilo', ['attach', 'mine'], 'attach'],
  ['claude', ['--settings=mine'], '--settings'],
  ['claude', ['--environment', 'mine'], '--environment'],
])('%s is not launched with %j', ([client, args, named]) => {
  const { launcher } = setUps.get(client);
  expect(() => refuseArguments(client, launcher, args)).toThrow(new RegExp(`^${named} would replace`));
  expect(() => refuseArguments(client, launcher, ['run', '--', ...args])).not.toThrow();
});

test.for([
  [{ env: { ANTHROPIC_BASE_URL: 'https://gateway.example' } }, 'ANTHROPIC_BASE_URL'],
  [{ env: { CLAUDE_CODE_USE_BEDROCK: '1' } }, 'CLAUDE_CODE_USE_BEDROCK'],
  [{ env: { no_proxy: 'intranet.example' } }, 'no_proxy'],
  [{ apiKeyHelper: 'get-key' }, 'apiKeyHelper'],
])("Claude Code is not launched under an administrator's %j", ([managed, name]) => {
  const planUnder = (content) => setUps.get('claude').launcher.plan(contextWith('/managed-settings.json', content));
  expect(() => planUnder(managed)).toThrow(new RegExp(`^${name} in .*managed-settings.json wins`));
  expect(planUnder({ env: { NO_PROXY: '127.0.0.1', EDITOR: 'vi' } }).flags).toContain('--settings');
});

test.for([
  ['kilo', { model: 'corp/m' }, 'model'],
  ['kilo', { small_model: 'corp/m' }, 'small_model'],
  ['kilo', { enabled_providers: ['hyperagent', 'corp'] }, 'enabled_providers'],
  ['opencode', { disabled_providers: ['hyperagent'] }, 'disabled_providers'],
  [
    'opencode',
    { provider: { hyperagent: { options: { baseURL: 'https://gateway.example' } } } },
    'provider.hyperagent',
  ],
  ['opencode', { share: 'auto' }, 'share'],
])("%s is not launched under an administrator's %j", ([client, managed, name]) => {
  const configUnder = (content) => launchConfig(client, contextWith(`/${client}/${client}.jsonc`, content));
  expect(() => configUnder(managed)).toThrow(new RegExp(`^${name} in .*${client}.jsonc wins`));
  expect(configUnder({ autoupdate: false })).toContain('127.0.0.1:9123');
});
