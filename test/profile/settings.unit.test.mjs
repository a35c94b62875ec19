import { expect, test } from 'vitest';
import { loadSettings } from '../../src/profile/settings.js';

test.for([
  ['HYPERAGENT_PROVIDER_PORT', '80a'],
  ['HYPERAGENT_PROFILE', '../up'],
  ['HYPERAGENT_BASE_URL', 'https://127.0.0.1.example.com'],
  ['HYPERAGENT_MCP_TOOLS', 'chat,secret'],
  ['HYPERAGENT_API_KEY', 'secret'],
  ['HTTPS_PROXY', 'ftp://me:secret@127.0.0.1'],
])('a bad %s is refused by its name, and its value is not shown', ([name, value]) => {
  const load = () => loadSettings({ XDG_CONFIG_HOME: '/no/such/folder', [name]: value });
  expect(load).toThrow(expect.objectContaining({ code: 'bad_settings', message: expect.stringContaining(name) }));
  expect(load).not.toThrow(value);
});
