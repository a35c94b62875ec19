// Both real OpenCodes, configured by our own installer.
import fs from 'node:fs';
import { describe, expect } from 'vitest';
import { openCode } from '../support/real-clients.mjs';
import { eventually, latch, sleep, visible } from '../support/rig.mjs';
import { ROUTES, test } from '../support/test.mjs';

const FABLE = ['-m', 'hyperagent/fable-5'];

describe.each([1, 2])('OpenCode %i', (major) => {
  async function install(rig, env = {}) {
    rig.hideServiceManagers();
    expect((await rig.run(['install'], { env })).status).toBe(0);
    return openCode(rig, major, env);
  }

  describe.each(ROUTES)('over the %s route', (route) => {
    test.for(['fable-5', 'gpt-5.6-sol'])(
      'creates a file through %s, past a false claim, on one thread',
      async (model, { rig, standIn }) => {
        await rig.use(route);
        const opencode = await install(rig);
        const [file, content] = [rig.path('project/hello.txt'), 'héllo "world"\n'];
        const patchText = `*** Begin Patch\n*** Add File: hello.txt\n+${content}*** End Patch`;
        standIn.script = ({ number, call, thread }) => {
          const patcher = /"name":"local_(\w*patch)"/.exec(thread.messages[0].content)?.[1];
          const write = patcher
            ? call(patcher, {}, { patchText })
            : call('write', { [major === 1 ? 'filePath' : 'path']: file }, { content });
          return ['I have made it.', write, 'Now it is there.'][number];
        };
        const output = await opencode('run', '-m', `hyperagent/${model}`, 'Create a file hello.txt');
        expect(rig.read(file)).toBe(content);
        expect(output).toContain('Now it is there.');
        expect(output).not.toMatch(/I have made it|No local tool/);
        expect(standIn.counts).toEqual({ threads: 1, turns: 3 });
      },
    );
  });

  test('offers each effort in its picker, and uninstall leaves no trace', async ({ rig, standIn }) => {
    const opencode = await install(rig);
    expect((await opencode('models')).match(/^hyperagent\/.*/gm)).toHaveLength(10);
    await opencode('run', '-m', 'hyperagent/fable-5:low', 'Hello');
    expect(standIn.turns.map(({ thread }) => thread.effort)).toEqual(['low']);
    await rig.run(['uninstall']);
    expect(fs.existsSync(rig.path('.config/opencode/opencode.jsonc'))).toBe(false);
  });

  test('finds our entries beside a config.json, and in a folder of its own choice', async ({ rig }) => {
    rig.write('.config/opencode/config.json', '{}');
    expect(await (await install(rig))('models')).toContain('hyperagent/fable-5');
    expect(await (await install(rig, { OPENCODE_CONFIG_DIR: rig.path('chosen') }))('models')).toContain(
      'hyperagent/fable-5',
    );
  });

  test('pays once for a failed turn, whether the error comes before the stream or in it', async ({ rig, standIn }) => {
    const opencode = await install(rig);
    const words = '503 overloaded, rate limit, try again later';
    standIn.script = () => ['Let me', { type: 'error', content: words }];
    expect(visible(await opencode('run', ...FABLE, 'Hello'))).toContain(words);
    standIn.override = ({ path, send }) => path.endsWith('/chat') && send(503, { error: words });
    await opencode('run', ...FABLE, 'Hello');
    expect(standIn.calls.filter(({ path }) => path.endsWith('/chat'))).toHaveLength(2);
  });

  test('keeps its thread through plan mode, where a plan is not repaired', async ({ rig, standIn }) => {
    const opencode = await install(rig);
    await opencode('run', ...FABLE, '--agent', 'plan', 'Create a file a.txt');
    await opencode('run', ...FABLE, '--continue', '--agent', 'plan', 'Create a file b.txt');
    expect(standIn.counts).toEqual({ threads: 1, turns: 2 });
  });

  test('sends an attached image', async ({ rig, standIn }) => {
    const opencode = await install(rig);
    const png = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg==';
    await opencode('run', 'What is this?', ...FABLE, '-f', rig.write('project/dot.png', Buffer.from(png, 'base64')));
    expect(standIn.uploads.size).toBe(1);
  });

  test('gets its answer after a restart in mid-turn, and pays once', async ({ rig, standIn }) => {
    const opencode = await install(rig, { HYPERAGENT_RECOVERY_SECONDS: '60' });
    const rest = latch();
    standIn.script = async function* ({ number, call }) {
      if (number) return yield 'All is well.';
      yield 'First half, ';
      await rest;
      yield `second half.\n${call('glob', { pattern: '*' })}`;
    };
    const output = opencode('run', ...FABLE, 'Look around');
    await eventually(() => standIn.turns[0], 60);
    await sleep(500);
    await rig.run(['restart', '--now']);
    rest.release();
    expect(await output).toMatch(/second half[\s\S]*All is well/);
    expect(standIn.counts).toEqual({ threads: 1, turns: 2 });
  });
});

test('OpenCode 1 connects to the MCP server', async ({ rig }) => {
  rig.hideServiceManagers();
  await rig.run(['install']);
  expect(await openCode(rig, 1)('mcp', 'list')).toMatch(/✓ hyperagent \S*connected/);
});
