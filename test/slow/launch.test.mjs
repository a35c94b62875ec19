// The real Codex and Claude Code, through `launch`.
import fs from 'node:fs';
import { describe, expect } from 'vitest';
import { CLIENTS, launcher } from '../support/real-clients.mjs';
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
      const flags = [...CLIENTS[client].args, ...habits.model(model)];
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
});

test('Claude Code gets the rest of a reply that was cut in mid-answer, and pays once', async ({ rig, standIn }) => {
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
    ...CLIENTS.claude.args,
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
  await launcher(rig, 'codex', { CODEX_HOME: rig.path('elsewhere') })(...CLIENTS.codex.args, 'Hello');
  const ours = () => fs.readdirSync(rig.path('elsewhere')).filter((name) => name.startsWith('hyperagent'));
  expect(ours()).toHaveLength(2);
  await rig.run(['uninstall']);
  expect(ours()).toEqual([]);
});

test("Claude Code is told of expired cookies, and not to run Anthropic's login", async ({ rig, standIn }) => {
  standIn.session = 'another';
  await rig.serve();
  const { all } = await launcher(rig, 'claude')(...CLIENTS.claude.args, 'Hello');
  expect([all.includes('hyperagent-svc cookies'), /\/login|authenticate/.test(all)]).toEqual([true, false]);
});

test('a Codex subagent gets its task, and its parent the answer', async ({ rig, standIn }) => {
  standIn.script = ({ thread, content, call, number }) => {
    if (!number) return call('spawn_agent', { task_name: 'helper', message: 'Count the lemons', fork_turns: 'none' });
    if (thread !== standIn.turns[0].thread) return content.includes('Count the lemons') ? 'Seven lemons' : 'No task';
    return content.includes('Seven lemons') ? 'It counted seven.' : call('wait_agent', { timeout_ms: 20_000 });
  };
  await rig.serve();
  const { all } = await launcher(rig, 'codex')('--enable', 'multi_agent_v2', ...CLIENTS.codex.args, 'Go on');
  expect([all.includes('It counted seven.'), standIn.counts.threads], all).toEqual([true, 2]);
});

test('Claude Code answers at our effort on the project settings that config prints', async ({ rig, standIn }) => {
  await rig.serve();
  launcher(rig, 'claude');
  rig.write('project/.claude/settings.local.json', (await rig.run(['config', 'claude'])).out);
  // If the file were not read, this would still keep the request on loopback.
  const env = { ...CLIENTS.claude.offline, ANTHROPIC_BASE_URL: 'http://127.0.0.1:1' };
  const claude = rig.spawn(rig.path('bin/claude'), ['-p', 'Hello'], env, rig.path('project'));
  claude.stdin.end();
  await claude.ended;
  expect(standIn.turns.map((turn) => turn.thread)).toMatchObject([{ modelId: 'claude-fable-5', effort: 'max' }]);
});

const APP_SERVERS = {
  launch: (rig) => rig.start(['launch', 'codex', '--', 'app-server', '-c', 'analytics.enabled=false']),
  async config(rig) {
    const [, ...files] = (await rig.run(['config', 'codex'])).out.split(/^# (\S+)\n/m);
    for (const at of [0, 2]) rig.write(`editor/${files[at]}`, files[at + 1]);
    return rig.spawn(rig.path('bin/codex'), ['app-server'], { CODEX_HOME: rig.path('editor') });
  },
};

test.for(Object.keys(APP_SERVERS))(
  "Codex's app-server, which editors run, answers at our effort by %s",
  async (way, { rig, standIn }) => {
    await rig.serve();
    launcher(rig, 'codex');
    const server = await APP_SERVERS[way](rig);
    rig.onClose(() => server.stdin.end() && server.ended);
    const ask = async (id, method, params) => {
      server.stdin.write(`${JSON.stringify({ id, method, params })}\n`);
      const lines = () => server.out.split('\n').slice(0, -1);
      return (
        await eventually(() =>
          lines()
            .map(JSON.parse)
            .find((line) => line.id === id),
        )
      ).result;
    };
    await ask(1, 'initialize', { clientInfo: { name: 'codex_vscode', version: '0' } });
    const { thread } = await ask(2, 'thread/start', {});
    await ask(3, 'turn/start', { threadId: thread.id, input: [{ type: 'text', text: 'Hello' }] });
    await eventually(() => server.out.includes('turn/completed'));
    expect(standIn.turns.map((turn) => turn.thread)).toMatchObject([{ modelId: 'claude-fable-5', effort: 'max' }]);
  },
);
