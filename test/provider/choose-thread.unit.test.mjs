// Which thread a request goes on in, and what that thread is then told.
import { describe, expect, test } from 'vitest';
import { callerOf } from '../../src/clients/caller.js';
import { interpret } from '../../src/clients/interpret.js';
import { renderMessage } from '../../src/conversation/render.js';
import { withReplyHash } from '../../src/conversation/thread-memory.js';
import { threadQuery } from '../../src/conversation/thread-query.js';
import { planUpdate } from '../../src/conversation/thread-update.js';
import { chooseThread } from '../../src/provider/choose-thread.js';

const U = (...parts) => ({ role: 'user', parts });
const S = (...parts) => ({ role: 'system', parts });
const A = (text) => ({ role: 'assistant', text, calls: [] });
const ESC = '[Request interrupted by user]';
const BTW = '<system-reminder>This is a side question';
const BOUNDARY = U('Side conversation boundary.');
const SIDE = { 'user-agent': 'codex', 'x-codex-turn-metadata': '{"thread_source":"tui_side_chat"}' };
const HOOK = { 'x-claude-code-request-class': 'auxiliary' };
const START = [U('Hello'), A('OK')];
const ASKED = [...START, U('Q')];
const TAG = 'thetag';

function queryOf(messages, { headers, session = 'one', model = 'm', effort = 'max' } = {}) {
  const given = { messages, tools: [], choice: 'auto', parallelCalls: true, stopSequences: [] };
  const { conversation, intent } = interpret(given, callerOf({ 'user-agent': 'claude-cli', ...headers }));
  return threadQuery(conversation, intent, { session, model, effort });
}

const choose = (query, ...threads) => chooseThread(query, threads, { isCodingClient: true, whyLost: () => undefined });

/** A thread that has had these requests. Each was answered with "R", and that was delivered unless it is `cut`. */
function threadAfter(...requests) {
  let found;
  for (const [messages, { cut, ...options } = {}] of requests) {
    const query = queryOf(messages, options);
    const planned = (found ? choose(query, found).plan : planUpdate(query)).memory;
    const memory = cut ? planned : withReplyHash(planned, query.fingerprints.after(A('R')));
    if (!cut && !query.aside) memory.entries.at(-1).state = 'live';
    found = {
      thread: { id: 't', route: 'session' },
      tag: TAG,
      memory,
      activity: 'idle',
      compactions: 0,
      replyText: 'R',
    };
  }
  return found;
}

/** The cause of a new thread, or the message in short: each note by its first words, and each block by its text. */
function outcomeOf(query, choice) {
  if (choice.action !== 'use') return choice.why ?? choice.action;
  const paragraphs = renderMessage(query.fingerprints.conversation, choice.plan.update, TAG, new Set()).split('\n\n');
  const short = (text) => (text.startsWith('<') ? text.split('\n').at(-2) : text.split(/[.,]/)[0]);
  return paragraphs
    .filter((text) => !text.startsWith('The blocks'))
    .map(short)
    .join(' | ');
}

const CUT = 'Your last reply was cut off';
const LOST = 'Your last reply did not reach the user';
const [STARTS, OVER] = ['An aside starts here', 'The aside is over'];
const cut = [ASKED, { cut: true }];
const btw = [[...START, U(BTW, 'Side')]];
const side = (...more) => [[...START, BOUNDARY, U('Side'), ...more], { headers: SIDE }];
const longTask = Array.from({ length: 12 }, (_, at) => [U(`Q${at}`), A(`A${at}`)]).flat();

describe('an idle thread', () => {
  test.each([
    ['the conversation goes on', [[ASKED]], [[...ASKED, A('R'), U('Next')]], 'Next'],
    [
      'another session goes on from a clean history',
      [[ASKED]],
      [[...ASKED, A('R'), U('Next')], { session: 'two' }],
      'Next',
    ],
    ['its reply was edited', [[ASKED]], [[...ASKED, A('Edited'), U('Next')]], 'history_changed'],
    ['its message was undone', [[ASKED]], [[...START, U('Other')]], 'history_changed'],
    ['its reply was undone', [[ASKED]], [[...ASKED, U('Next')]], 'history_changed'],
    ['its reply is regenerated', [[ASKED]], [ASKED], 'regenerated'],
    ['the model changes', [[ASKED]], [[...ASKED, A('R'), U('Next')], { model: 'other' }], 'model_changed'],
    ['the effort changes', [[ASKED]], [[...ASKED, A('R'), U('Next')], { effort: 'low' }], 'effort_changed'],
    ['its tag is quoted', [[ASKED]], [[...ASKED, A('R'), U(`<user-${TAG}>`)]], 'tag_in_message'],

    ['its reply was never delivered', [cut], [[...ASKED, U('Next')]], `${LOST} | Next`],
    ['the user has its start', [cut], [[...ASKED, A('R'), U('Next')]], `${CUT} | R | Next`],
    ['the user has the start of another', [cut], [[...ASKED, A('Other'), U('Next')]], 'history_changed'],
    ['new words join the unanswered message', [cut], [[...START, U('Q', 'Next')]], `${LOST} | Next`],
    ["Esc stands in a delivered reply's place", [[ASKED]], [[...ASKED, U(ESC, 'Next')]], `${LOST} | Next`],
    ['Esc stands further on', [[ASKED]], [[...ASKED, U('Do it'), U(ESC, 'Next')]], 'history_changed'],
    [
      'a system message is withdrawn after Esc',
      [[[...ASKED, S('Mode')], { cut: true }]],
      [[...ASKED, U(ESC)]],
      'history_changed',
    ],
    [
      'another session goes on from its cut reply',
      [cut],
      [[...ASKED, U('Next')], { session: 'two' }],
      'history_changed',
    ],
    [
      'another session goes on, long after a cut',
      [cut, [[...ASKED, U('N')]]],
      [[...ASKED, U('N'), A('R'), U('M')], { session: 'two' }],
      'history_changed',
    ],

    ['an aside starts', [[ASKED]], [[...ASKED, A('R'), U(BTW, 'Side')]], `${STARTS} | Side`],
    ['an aside that opened it is over', [btw], [[...START, U('Next')]], `${OVER} | Next`],
    ['another aside follows', [btw], [[...START, U(BTW, 'Other')]], `${OVER} | ${STARTS} | Other`],
    ['an aside goes on', [side()], side(A('R'), U('More')), 'More'],
    [
      'an aside of two steps is over',
      [side(), side(A('R'), U('More'))],
      [[...START, U('Next')], { headers: { 'user-agent': 'codex' } }],
      `${OVER} | Next`,
    ],
    [
      'what went with an aside is undone',
      [[[...START, U('Q', BTW, 'Side')]]],
      [[...START, U('Other')]],
      'history_changed',
    ],
    [
      'what went with an aside is asked',
      [[[...START, U('Q', BTW, 'Side')]]],
      [ASKED],
      `${OVER} | Write the assistant's next reply in the conversation`,
    ],
    ['another session goes on after an aside', [btw], [[...START, U('Next')], { session: 'two' }], 'history_changed'],
    [
      'a hook asks again after a long task',
      [[[...START, U('Done?')], { headers: HOOK }]],
      [[...START, ...longTask, U('Done?')], { headers: HOOK }],
      [OVER, ...longTask.map((m) => m.text ?? m.parts), STARTS, 'Done?'].join(' | '),
    ],
    [
      'an aside with no history follows another',
      [[[U('Page')], { headers: HOOK }]],
      [[U('Other page')], { headers: HOOK }],
      'first_message',
    ],
  ])('when %s', (_, earlier, request, expected) => {
    const query = queryOf(...request);
    expect(outcomeOf(query, choose(query, threadAfter(...earlier)))).toBe(expected);
  });
});

describe('a thread that is not idle', () => {
  const next = [[...ASKED, U('Next')]];
  const question = [[...ASKED, U(BTW, 'Side')]];
  const aside = [btw[0], { cut: true }];

  test.each([
    ['expired', cut, next, 'thread_expired', false],
    ['heard', cut, next, 'thread_busy', false],
    ['elsewhere', cut, next, 'thread_busy', false],
    ['ending', cut, next, 'wait', false],
    ['unheard', cut, next, 'wait', true],
    ['orphaned', cut, next, `${LOST} | Next`, false],
    ['unsure', cut, next, 'thread_busy', true],
    ['unheard', cut, question, 'wait', false],
    ['orphaned', cut, question, 'thread_busy', false],
    ['unheard', cut, [[...ASKED, U(ESC), U(BTW, 'Side')]], 'wait', true],
    ['heard', aside, [ASKED], 'wait', false],
    ['unheard', aside, [ASKED], 'wait', false],
    ['orphaned', aside, [ASKED], 'thread_busy', false],
    ['unheard', cut, [[...START, U('Edited')]], 'history_changed', true],
    ['unheard', cut, [[...START, U('Edited')], { session: 'two' }], 'history_changed', false],
    ['idle', [ASKED], [ASKED], 'regenerated', true],
  ])('that is %s: row %#', (activity, earlier, request, expected, isStopped) => {
    const query = queryOf(...request);
    const choice = choose(query, { ...threadAfter(earlier), activity });
    expect([outcomeOf(query, choice), choice.stop.length > 0]).toEqual([expected, isStopped]);
  });
});

test('of two threads that fit, the one that has more of the history is taken', () => {
  const [behind, ahead] = [threadAfter([[...ASKED, U(BTW, 'Side')]]), threadAfter([ASKED])];
  expect(choose(queryOf([...ASKED, A('R'), U('Next')]), behind, ahead).candidate).toBe(ahead);
});
