// The real OpenCode, configured by our own installer, with everything that would reach for the network off.
import fs from 'node:fs';
import { describe, expect } from 'vitest';
import { installTool } from '../support/install-tool.mjs';
import { isOnPath } from '../support/rig.mjs';
import { ROUTES, test } from '../support/test.mjs';

const binary = `${installTool(`opencode-${process.platform}-${process.arch}`, '1.19.5')}/bin/opencode`;
const SWITCHES = ['MODELS_FETCH', 'AUTOUPDATE', 'DEFAULT_PLUGINS', 'LSP_DOWNLOAD', 'CLAUDE_CODE', 'EXTERNAL_SKILLS'];
const OFFLINE = {
  ...Object.fromEntries(SWITCHES.map((name) => [`OPENCODE_DISABLE_${name}`, '1'])),
  OPENCODE_PURE: '1',
  npm_config_offline: 'true',
  NO_COLOR: '1',
};

/** Gives a function that runs OpenCode in a scratch project, with none of our settings in its environment. */
async function install(rig) {
  if (!isOnPath('rg')) throw new Error('Install ripgrep, or OpenCode will try to download it.');
  for (const manager of ['systemctl', 'launchctl']) rig.write(`bin/${manager}`, '#!/bin/sh\nexit 127\n', 0o755);
  rig.onClose(() => rig.run(['stop']));
  expect((await rig.run(['install'])).status).toBe(0);
  const project = rig.path('project');
  fs.mkdirSync(project);
  return async (...args) => {
    const child = rig.spawn(binary, args, { ...OFFLINE, ...rig.noSettings(), PWD: project }, project);
    child.stdin.end();
    await child.ended;
    return child.all;
  };
}

describe.each(ROUTES)('over the %s route', (route) => {
  test.for(['fable-5', 'gpt-5.6-sol'])(
    'OpenCode creates a file through %s, past a false claim, on one thread',
    async (model, { rig, standIn }) => {
      await rig.use(route);
      const opencode = await install(rig);
      const [filePath, content] = [rig.path('project/hello.txt'), 'héllo "world"\n'];
      const patchText = `*** Begin Patch\n*** Add File: hello.txt\n+${content}*** End Patch`;
      standIn.script = ({ number, call }) => {
        const write =
          model === 'fable-5' ? call('write', { filePath }, { content }) : call('apply_patch', {}, { patchText });
        return ['I have made it.', write, 'Now it is there.'][number];
      };
      const output = await opencode('run', '-m', `hyperagent/${model}`, 'Create a file hello.txt');
      expect(rig.read(filePath)).toBe(content);
      expect([output.includes('Now it is there.'), output.includes('I have made it.')]).toEqual([true, false]);
      expect([standIn.threads.size, standIn.turns.length]).toEqual([1, 3]);
    },
  );
});

test('OpenCode lists both models, connects to the MCP server, and uninstall still leaves no trace', async ({ rig }) => {
  const opencode = await install(rig);
  expect((await opencode('models', 'hyperagent')).trim().split('\n')).toEqual([
    'hyperagent/fable-5',
    'hyperagent/gpt-5.6-sol',
  ]);
  expect(await opencode('mcp', 'list')).toMatch(/✓ hyperagent \S*connected/);
  await rig.run(['uninstall']);
  expect(fs.existsSync(rig.path('.config/opencode/opencode.jsonc'))).toBe(false);
});

test('OpenCode pays once for a failed turn, whether the error comes before the stream or in it', async ({
  rig,
  standIn,
}) => {
  const opencode = await install(rig);
  const words = '503 overloaded, rate limit, try again later';
  standIn.script = () => ['Let me', { type: 'error', content: words }];
  expect((await opencode('run', '-m', 'hyperagent/fable-5', 'Hello')).replaceAll('\u200C', '')).toContain(words);
  standIn.override = ({ path, send }) => path.endsWith('/chat') && send(503, { error: words });
  await opencode('run', '-m', 'hyperagent/fable-5', 'Hello');
  expect(standIn.calls.filter(({ path }) => path.endsWith('/chat'))).toHaveLength(2);
});

test('OpenCode sends an attached image, and plan mode is not repaired', async ({ rig, standIn }) => {
  const opencode = await install(rig);
  const png = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg==';
  const file = rig.write('project/dot.png', Buffer.from(png, 'base64'));
  await opencode('run', 'Create a file like this.txt', '--agent', 'plan', '-m', 'hyperagent/fable-5', '-f', file);
  expect([standIn.uploads.size, standIn.turns.length]).toEqual([1, 1]);
});
