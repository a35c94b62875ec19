// What each client adds to a request, in the shapes that the real ones send.
import { expect, test } from 'vitest';
import { callerOf } from '../../src/clients/caller.js';
import { CLIENTS } from '../../src/clients/index.js';
import { answerLocally, interpret } from '../../src/clients/interpret.js';

const user = (...parts) => ({ role: 'user', parts });
const system = (text) => ({ role: 'system', parts: [text] });
const said = (text) => ({ role: 'assistant', text, calls: [] });
const result = (text) => ({ role: 'result', name: 'run', position: 0, parts: [text] });
const conversationOf = (messages, fields) => ({ messages, tools: [], choice: 'auto', stopSequences: [], ...fields });

function read(agent, messages) {
  const { intent, conversation, earlierAttempts } = interpret(
    conversationOf(messages),
    callerOf({ 'user-agent': agent }),
  );
  const outcomes = intent.toolResults.map(({ outcome }) => outcome);
  return {
    ...intent,
    ...conversation,
    outcomes,
    isPlanning: intent.isPlanning(),
    received: earlierAttempts.at(-1)?.received,
  };
}

test.each([
  ['codex-tui', [user('# AGENTS.md instructions\nBe brief'), user('Go')], { words: 'Go' }],
  ['codex_vscode', [user('# Context from my IDE\na.ts\n## My request for Codex:\nGo')], { words: 'Go' }],
  ['codex-tui', [system('<collaboration_mode># Plan Mode'), user('Go')], { isPlanning: true }],
  ['codex-tui', [user('Q'), user('<turn_aborted>Stopped</turn_aborted>'), user('Go')], { wasInterrupted: true }],
  ['codex-tui', [user('Edit a.txt'), user('Message Type: NEW_TASK\nDelete b.txt')], { words: '' }],
  [
    'codex-tui',
    [user('Go'), result('Chunk ID: 1\nWall time: 0.1 seconds\nProcess exited with code 3')],
    { outcomes: ['failed'] },
  ],
  ['codex-tui', [user('Go'), result('patch rejected by user')], { outcomes: ['refused'] }],
  ['claude-cli', [user('<system-reminder>CLAUDE.md</system-reminder>', 'Go')], { words: 'Go' }],
  ['claude-cli', [user('Go'), system('Plan mode is active'), system('Exited Plan Mode')], { isPlanning: false }],
  [
    'claude-cli',
    [user('Q'), said('A'), user('[Request interrupted by user]\n', 'Go')],
    { words: 'Go', wasInterrupted: true },
  ],
  ['claude-cli', [user('CRITICAL: Respond with TEXT ONLY')], { aside: { message: 0, part: 0 } }],
  ['claude-cli', [user('Go'), result("The user doesn't want to proceed")], { outcomes: ['refused'] }],
  ['claude-cli', [system('x-anthropic-billing-header: 1'), user('Go')], { messages: [user('Go')] }],
  ['opencode', [user('"Go on"')], { words: 'Go on' }],
  [
    'opencode',
    [user('Go', '<system-reminder>Plan mode is active</system-reminder>')],
    { isPlanning: true, messages: [{ parts: ['Go'] }] },
  ],
  [
    'opencode',
    [user('Go'), said('Half'), user('The previous response was interrupted. Continue')],
    { received: 'Half' },
  ],
  [
    'Kilo-Code',
    [user('Go', 'Called the Read tool with the following input: {}', 'text')],
    { words: 'Go', hasContent: true },
  ],
  ['QwenCode', [user('Go\n--- Content from referenced files ---\ntext')], { words: 'Go', hasContent: true }],
  ['QwenCode', [user('Go'), said('Half'), user('The connection dropped mid-response. Resume')], { received: 'Half' }],
  [
    'Cline',
    [user('<task>Go</task>', '<environment_details># Current Mode\nPLAN MODE</environment_details>')],
    { words: 'Go', isPlanning: true },
  ],
  ['Zed', [user('Read [@a.ts](file:///a.ts)')], { words: 'Read a.ts' }],
  ['copilot', [user('<current_datetime>now</current_datetime>\nGo')], { words: 'Go' }],
  [
    'OpenAI/JS',
    [user('[Fri 2027-01-01 08:00 UTC] Go\nRuntime: x'), user('<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>')],
    { words: 'Go', transient: [{ role: 'user' }] },
  ],
  ['my-app', [user('CRITICAL: Respond with TEXT ONLY')], { aside: undefined }],
])('%s: request %# is understood', (agent, messages, meaning) => {
  expect(read(agent, messages)).toMatchObject(meaning);
});

test.each([
  ['opencode/latest/2.2.5/cli', [system('You name conversations'), user('<message>Fix it</message>')], {}, 'Fix it'],
  [
    'Kilo-Code',
    [
      system('You are a title generator'),
      user('Generate a title for this conversation:\n'),
      user('User messages, oldest to newest:\n1. Fix it\n2. More'),
    ],
    {},
    'Fix it',
  ],
  [
    'claude-cli',
    [user('<session>Fix it</session>')],
    { format: { schema: { properties: { title: {} } } } },
    '{"title":"Fix it"}',
  ],
  ['my-app', [system('You name conversations'), user('<message>Fix it</message>')], {}, undefined],
])("%s: a title's request is answered for nothing only if it is the client's own", (agent, messages, fields, title) => {
  expect(answerLocally(conversationOf(messages, fields), callerOf({ 'user-agent': agent }))).toBe(title);
});

test("Copilot is known by its header, and Anthropic's ids are mapped for Claude Code alone", () => {
  expect(callerOf({ 'user-agent': 'OpenAI/JS 5', 'x-initiator': 'agent' }).name).toBe('copilot');
  const aliasFor = (agent) => callerOf({ 'user-agent': agent }).client?.aliasFor?.('claude-haiku-4-5');
  expect([aliasFor('claude-cli/2'), aliasFor('Anthropic/JS')]).toEqual(['gpt-5.6-sol', undefined]);
});

test('a client that gets its calls in steps has words for a refusal, without which no step is free', () => {
  const stepped = CLIENTS.filter(({ habits }) => habits?.runsCalls === 'at once');
  expect(stepped.filter(({ habits }) => habits.refusedResult)).toEqual(stepped);
  expect(stepped.map(({ name }) => name)).toContain('opencode');
});
