// The real Codex and Claude Code, through `launch`.
import fs from 'node:fs';
import { describe, expect } from 'vitest';
import { launcher, UNATTENDED } from '../support/real-clients.mjs';
import { eventually, latch, sleep } from '../support/rig.mjs';
import { test } from '../support/test.mjs';

const HABITS = {
  codex: {
    model: (name) => ['-m', name],
    resume: ['resume', '--last'],
    edit: ({ call }) =>
      call('apply_patch', {}, { input: '*** Begin Patch\n*** Update File: a.txt\n@@\n-old\n+new\n*** End Patch' }),
    run: ({ call }, cmd) => call('exec_command', { cmd }),
  },
  claude: {
    model: (name) => ['--model', name],
    resume: ['-c'],
    read: ({ call }, file_path) => call('Read', { file_path }),
    // Claude Code echoes this call with another argument added.
    edit: ({ call }, file_path) => call('Edit', { file_path, old_string: 'old', new_string: 'new' }),
    run: ({ call }, command) => call('Bash', { command }),
  },
};

describe.each(Object.entries(HABITS))('%s', (client, habits) => {
  test.for(['fable-5', 'gpt-5.6-sol'])(
    'edits a file, runs a command and resumes on one thread, with %s',
    async (model, { rig, standIn }) => {
      const file = rig.write('project/a.txt', 'old\n');
      const steps = [
        (turn) => habits.read?.(turn, file) ?? habits.run(turn, 'cat a.txt'),
        (turn) => [{ type: 'thinking', content: 'Hm.' }, `Editing.\n${habits.edit(turn, file)}`],
        (turn) => habits.run(turn, 'echo out-$((6 * 7))'),
        () => 'I have edited it.',
        () => 'You are welcome.',
      ];
      standIn.script = (turn) => steps[turn.number](turn);
      await rig.serve();
      const launch = launcher(rig, client);
      const flags = [...UNATTENDED[client], ...habits.model(model)];
      const first = await launch(...flags, 'Edit a.txt');
      expect(first).toMatchObject({ status: 0, all: expect.stringContaining('I have edited it.') });
      expect(first.all).not.toContain('No local tool');
      expect(rig.read(file)).toBe('new\n');
      expect(standIn.turns[3].content).toContain('out-42');
      expect((await launch(...flags, ...habits.resume, 'Thanks')).all).toContain('You are welcome.');
      expect(standIn.counts).toEqual({ threads: 1, turns: 5 });
      expect(standIn.turns[0].thread).toMatchObject({ modelId: expect.stringContaining(model), effort: 'max' });
    },
  );

  test('shows a failed turn and pays once, whether the error comes before the stream or in it', async ({
    rig,
    standIn,
  }) => {
    await rig.serve();
    const launch = launcher(rig, client);
    standIn.script = () => ['Let me', { type: 'error', content: 'The sandbox crashed' }];
    expect(await launch(...UNATTENDED[client], 'Hello')).toMatchObject({
      status: 1,
      all: expect.stringContaining('The sandbox crashed'),
    });
    standIn.override = ({ path, send }) => path.endsWith('/chat') && send(400, { error: 'Not today' });
    expect((await launch(...UNATTENDED[client], 'Hello')).all).toContain('Not today');
    expect(standIn.calls.filter(({ path }) => path.endsWith('/chat'))).toHaveLength(2);
  });

  test("starts the service, takes the effort of the setting, and never shows it the user's own key", async ({
    rig,
    standIn,
  }) => {
    rig.hideServiceManagers();
    const own = { OPENAI_API_KEY: 'my-own-key', ANTHROPIC_API_KEY: 'my-own-key', HYPERAGENT_EFFORT: 'low' };
    expect((await launcher(rig, client, own)(...UNATTENDED[client], 'Hello')).status).toBe(0);
    expect(standIn.turns[0].thread.effort).toBe('low');

    await rig.run(['stop']);
    const seen = [];
    const spy = await rig.server(({ path, headers, send }) => {
      seen.push(headers);
      return path === '/health'
        ? send(200, {
            status: 'ok',
            version: '0',
            build: 0,
            pid: 1,
            session: 'valid',
            route: 'session',
            profile: 'default',
          })
        : send(402);
    });
    await launcher(rig, client, { ...own, HYPERAGENT_PROVIDER_PORT: String(spy.port) })(...UNATTENDED[client], 'Hello');
    expect(seen.length).toBeGreaterThan(1);
    expect(JSON.stringify(seen)).not.toContain('my-own-key');
  });
});

test('Claude Code gets the rest of a reply that was cut after a block had ended, and pays once', async ({
  rig,
  standIn,
}) => {
  const rest = latch();
  standIn.script = async function* () {
    yield* ['First half, ', { type: 'thinking', content: 'Hm.' }];
    await rest;
    yield 'second half.';
  };
  const patient = { HYPERAGENT_RECOVERY_SECONDS: '60' };
  await rig.serve(patient);
  const link = await rig.link(rig.port);
  const output = launcher(rig, 'claude', { HYPERAGENT_PROVIDER_PORT: String(link.port) })(
    ...UNATTENDED.claude,
    'Hello',
  );
  await eventually(() => standIn.turns[0], 60);
  await sleep(1000);
  link.cut();
  await sleep(3000);
  rest.release();
  expect((await output).all).toContain('second half.');
  expect(standIn.turns).toHaveLength(1);
});

test('uninstall removes the files that Codex was launched on, in whichever CODEX_HOME', async ({ rig }) => {
  await rig.serve();
  await launcher(rig, 'codex', { CODEX_HOME: rig.path('elsewhere') })(...UNATTENDED.codex, 'Hello');
  const ours = () => fs.readdirSync(rig.path('elsewhere')).filter((name) => name.startsWith('hyperagent'));
  expect(ours()).toHaveLength(2);
  await rig.run(['uninstall']);
  expect(ours()).toEqual([]);
});
