// What happens in a working day does not send the history again.
import fc from 'fast-check';
import { describe, expect } from 'vitest';
import { DIALECTS, DialectClient } from '../support/dialects.mjs';
import { eventually, holdAfterFirstWord, latch, TOOLS as tools, user } from '../support/rig.mjs';
import { SEEDED, test } from '../support/test.mjs';

const said = (content) => ({ role: 'assistant', content });
const START = [user('A long history'), said('OK')];
const TICKETS = {
  type: 'function',
  function: { name: 'tickets', description: 'Lists tickets', parameters: { type: 'object' } },
};
/** The client that speaks each protocol, and how it marks a side question. */
const HEADERS = {
  chat: [{ 'user-agent': 'QwenCode/0.24.4' }, {}, '[SUGGESTION MODE: '],
  responses: [
    { 'user-agent': 'codex-tui/0.177.4' },
    { 'x-codex-turn-metadata': '{"thread_source":"tui_side_chat"}' },
    '',
  ],
  messages: [{ 'user-agent': 'claude-cli/2.1.358' }, { 'x-claude-code-request-class': 'auxiliary' }, ''],
};

const cases = Object.keys(DIALECTS).flatMap((dialect) => [
  [dialect, 'in one process'],
  [dialect, 'across a restart'],
]);

describe.concurrent.for(cases)('in %s, %s, a conversation keeps its thread', ([dialect, when]) => {
  const [own, asideHeaders, asidePrefix] = HEADERS[dialect];

  /** Gives `ask`, which returns the message that the thread was sent. */
  async function begin(rig) {
    const { standIn } = rig;
    let service = await rig.serveWithClock();
    const ask = async (messages, { headers, ...options } = {}) => {
      if (when === 'across a restart') service = await service.restart();
      const leavings = service.leavings();
      await new DialectClient(rig.port, dialect).ask(messages, { tools, headers: { ...own, ...headers }, ...options });
      if (options.leave) await eventually(() => service.leavings() > leavings);
      standIn.script = () => 'OK';
      return standIn.turns.at(-1).content;
    };
    await ask([START[0]]);
    return ask;
  }

  test('after Esc: the turn is interrupted at once, and the model is told how far the user got', async ({
    rig,
    standIn,
  }) => {
    const ask = await begin(rig);
    holdAfterFirstWord(standIn);
    await ask([...START, user('Explain')], { leave: true });
    const corrected = [...START, user('Explain'), said('Fir'), user('In brief')];
    const sent = await ask(corrected);
    expect(sent).toMatch(/^Your last reply was cut off[^<]*<assistant-\w+>\nFir\n.*In brief/s);
    expect([sent.includes('Explain'), standIn.turns[1].interrupted]).toEqual([false, true]);
    expect(await ask([...corrected, said('OK'), user('Next')])).toMatch(/^<user-\w+>\nNext\n<\/user-\w+>$/);
    expect(standIn.counts).toEqual({ threads: 1, turns: 4 });
  });

  test('after a failed repair or a failed turn, when the next words join the unanswered message', async ({
    rig,
    standIn,
  }) => {
    const ask = await begin(rig);
    const joined = (...texts) => user(texts.map((text) => ({ type: 'text', text })));
    standIn.script = ({ call }) => call('read', { wrong: 1 });
    await ask([...START, user('Go on')]);
    expect(await ask([...START, joined('Go on\n', 'Once more')])).toMatch(
      /^Your last reply did not reach the user, and no call in it ran\.\n\n<user-\w+>\nOnce more\n/,
    );
    const history = [...START, joined('Go on\n', 'Once more'), said('OK'), user('Next')];
    standIn.script = () => [{ type: 'error', content: 'Boom' }];
    await ask(history);
    await ask([...history, user('continue')]);
    expect(standIn.counts).toEqual({ threads: 1, turns: 6 });
  });

  test('when tools are added, reworded, left out for a compaction and withdrawn', async ({ rig, standIn }) => {
    const ask = await begin(rig);
    const history = [...START];
    const step = async (offered) => {
      const sent = await ask([...history, user('Next')], { tools: offered });
      history.push(user('Next'), said('OK'));
      return sent.replace(/<user-.*/s, '');
    };
    const reworded = { ...TICKETS, function: { ...TICKETS.function, description: 'Lists open tickets' } };
    expect(await step([...tools, TICKETS])).toMatch(
      /^These local tools are new or have changed:\n\{"name":"local_tickets".*\n\n$/,
    );
    expect(await step([...tools, reworded])).toMatch(/^These.*\n.*open tickets.*\n\n$/);
    expect(await step([])).toContain('No local tool is offered for this reply');
    expect(await step([reworded, ...tools])).toBe('The local tools are offered again.\n\n');
    expect(await step(tools)).toBe('These local tools are no longer offered: "local_tickets".\n\n');
    expect(standIn.counts.threads).toBe(1);
  });

  test('after side questions, and past an empty message', async ({ rig, standIn }) => {
    const ask = await begin(rig);
    const aside = [...START, user(`${asidePrefix}What is a slug?`)];
    await ask(aside, { headers: asideHeaders });
    await ask([...aside, said('OK'), user(`${asidePrefix}And a snail?`)], { headers: asideHeaders });
    expect(await ask([START[0], said(''), START[1], user('Next')])).toMatch(
      /^The aside is over[^<]*<user-\w+>\nNext\n/,
    );
    expect(standIn.counts).toEqual({ threads: 1, turns: 4 });
  });
});

describe.concurrent('what was taken back', () => {
  const AS_CLAUDE = { userAgent: 'claude-cli/2.1.358' };
  const memory = ({ turns }) =>
    turns
      .at(-1)
      .thread.messages.map(({ content }) => content)
      .join('\n');

  test.for([
    ['a message that was edited after Esc', [user('Explain the rest')]],
    ['the start of a reply that was edited after Esc', [user('Explain the secret'), said('Other'), user('Go on')]],
  ])('%s is forgotten, and its turn is interrupted at once', async ([, later], { rig, standIn }) => {
    const { askAndLeave } = await rig.serveWithClock();
    await rig.ask([START[0]], {}, AS_CLAUDE);
    holdAfterFirstWord(standIn);
    await askAndLeave([...START, user('Explain the secret')], {}, AS_CLAUDE);
    standIn.script = () => 'OK';
    await rig.ask([...START, ...later], {}, AS_CLAUDE);
    expect(memory(standIn)).not.toContain('First');
    await eventually(() => standIn.turns[1].interrupted, 5);
  });

  test("a program's other branch leaves an abandoned turn to its retry", async ({ rig, standIn }) => {
    const { askAndLeave } = await rig.serveWithClock();
    await rig.ask([START[0]]);
    const held = holdAfterFirstWord(standIn);
    await askAndLeave([...START, user('Left')]);
    standIn.script = () => 'OK';
    await rig.ask([...START, user('Right')]);
    held.release();
    expect([(await rig.ask([...START, user('Left')])).text, standIn.turns.length]).toEqual(['First and last', 3]);
  });

  test('a reply that was delivered and then dropped is forgotten, unless the client says that it was interrupted', async ({
    rig,
    standIn,
  }) => {
    await rig.serveWithClock();
    await rig.ask('One');
    await rig.ask([user('One'), user('Two')]);
    expect(standIn.counts.threads).toBe(2);
    await rig.ask([user('One'), user('Two'), user('<turn_aborted>\nStopped\n</turn_aborted>'), user('Three')]);
    expect(standIn.counts.threads).toBe(2);
  });

  test('a withdrawn tool is never called', async ({ rig, standIn }) => {
    await rig.serveWithClock();
    await rig.ask([START[0]], { tools: [...tools, TICKETS] });
    standIn.script = ({ call }) => call('tickets');
    expect(await rig.ask([...START, user('Go')], { tools })).toMatchObject({ error: { code: 'no_local_call' } });
  });

  test("a forked subagent leaves its parent's thread alone", async ({ rig, standIn }) => {
    await rig.serveWithClock();
    await rig.ask([START[0]], {}, AS_CLAUDE);
    const asFork = { ...AS_CLAUDE, headers: { 'x-claude-code-request-class': 'subagent' } };
    await rig.ask([...START, user('Look around')], {}, asFork);
    await rig.ask([...START, user('Look around'), said('OK'), user('More')], {}, asFork);
    await rig.ask([...START, user('Next')], {}, AS_CLAUDE);
    const [parent, fork, ...later] = standIn.turns.map(({ thread }) => thread.id);
    expect(later).toEqual([fork, parent]);
    expect(fork).not.toBe(parent);
  });
});

test.concurrent('the conversation waits for an aside that runs on its thread', async ({ rig, standIn }) => {
  const { requests } = await rig.serveWithClock();
  await rig.ask([START[0]]);
  const held = holdAfterFirstWord(standIn);
  const aside = rig.ask([...START, user('[SUGGESTION MODE: guess]')]);
  await eventually(() => standIn.turns[1]);
  const next = rig.ask([...START, user('Next')]);
  await eventually(() => requests() === 3);
  held.release();
  await Promise.all([aside, next]);
  expect(standIn.counts).toEqual({ threads: 1, turns: 3 });
});

test.concurrent('a message that a crash kept from being sent is sent with the words that follow it', async ({
  rig,
  standIn,
}) => {
  const service = await rig.serve();
  await rig.ask([START[0]]);
  standIn.override = ({ path }) => path.endsWith('/chat') && service.crash().then(() => true);
  await rig.ask([...START, user('Lost words')]);
  await service.ended;
  standIn.override = () => false;
  await rig.serveWithClock();
  await rig.ask([...START, user('Lost words'), user('continue')]);
  expect(standIn.turns.at(-1).content).toContain('Lost words');
});

test.concurrent('the books name why a history was sent again', async ({ rig, standIn }) => {
  const { clock } = await rig.serveWithClock();
  const reasons = {
    effort_changed: (start) => rig.ask([...start, user('Next')], { model: 'fable-5:low' }),
    model_changed: (start) => rig.ask([...start, user('Next')], { model: 'gpt-5.6-sol' }),
    system_changed: (start) => rig.ask([{ role: 'system', content: 'Be brief' }, ...start, user('Next')]),
    history_changed: ([first]) => rig.ask([first, said('Edited'), user('Next')]),
    regenerated: (start) => rig.ask([...start, user('Next')]).then(() => rig.ask([...start, user('Next')])),
    async thread_expired(start) {
      clock.wind(3_599_000);
      await rig.ask([...start, user('Next')]);
      expect(standIn.turns.at(-1).isFirst).toBe(false);
      await clock.windUntil(
        eventually(() => !standIn.threads.size),
        600_000,
      );
      await rig.ask([...start, user('Next'), said('OK'), user('Back')]);
    },
    async thread_busy(start) {
      const held = latch();
      standIn.script = ({ isFirst }) => (isFirst ? 'OK' : held);
      const slow = rig.ask([...start, user('Slow')]);
      await eventually(() => standIn.turns.at(-1).content === 'Slow');
      await rig.ask([...start, user('Slow'), user('Meanwhile')]);
      held.release('OK');
      await slow;
    },
  };
  for (const [reason, goOn] of Object.entries(reasons)) await goOn([user(reason), (await rig.ask(reason)).message]);
  const named = (await rig.books()).map((turn) => turn.why_not_reused).filter((why) => why && why !== 'first_message');
  expect(named.reverse()).toEqual(Object.keys(reasons));
});

test.concurrent('the books do not blame a new thread on an expiry earlier in its conversation', async ({
  rig,
  standIn,
}) => {
  const { clock } = await rig.serveWithClock();
  await rig.ask([START[0]]);
  await clock.windUntil(
    eventually(() => !standIn.threads.size),
    600_000,
  );
  const back = [...START, user('Back')];
  await rig.ask(back);
  await rig.ask([...back, said('OK'), user('Next')], { model: 'fable-5:low' });
  const named = (await rig.books()).map((turn) => turn.why_not_reused);
  expect(named.reverse()).toEqual(['first_message', 'thread_expired', 'effort_changed']);
});

test("a thread's memory and our notes always agree with the client's history", { timeout: 300_000 }, async ({
  rig,
  standIn,
}) => {
  // Few distinct words, so that different conversations often look alike.
  const WORDS = /\b[uar]-\w+/g;
  const wordsIn = (text) => text.match(WORDS) ?? [];
  const OFFERS = [
    tools,
    [...tools, TICKETS],
    [tools[0]],
    [{ ...tools[0], function: { ...tools[0].function, description: 'New' } }],
  ];

  /** What a model believes that reads its thread and obeys our notes. */
  function beliefOf({ messages }) {
    const belief = { words: [], tools: new Map() };
    let [beforeReply, beforeAside] = [0, undefined];
    for (const { role, content } of messages) {
      if (role === 'user' && /^Your last reply (?:was cut off|did not reach)/m.test(content))
        belief.words.length = beforeReply;
      if (role === 'user' && content.includes('The aside is over')) belief.words.length = beforeAside;
      for (const word of wordsIn(content)) {
        if (word === 'u-aside') beforeAside = belief.words.length;
        belief.words.push(word);
      }
      if (role !== 'user') continue;
      if (!content.includes('Please reply again')) beforeReply = belief.words.length;
      for (const [, name, description] of content.matchAll(/^\{"name":"local_(\w+)","description":"([^"]*)"/gm))
        belief.tools.set(name, description);
      for (const [, name] of /no longer offered: .*/.exec(content)?.[0].matchAll(/local_(\w+)/g) ?? [])
        belief.tools.delete(name);
    }
    return { words: belief.words.join(), tools: [...belief.tools].sort().join() };
  }

  const state = { expected: [], mismatches: [], move: '', offered: tools };
  standIn.script = async function* ({ thread, call, content, number }) {
    const belief = beliefOf(thread);
    const offered = state.offered
      .map(({ function: { name, description } }) => [name, description])
      .sort()
      .join();
    if (!state.expected.includes(belief.words) || belief.tools !== offered)
      state.mismatches.push({ ...state, belief, offered, mismatches: [] });
    if (state.move === 'fail') yield* ['a-lost ', { type: 'error', content: 'Boom' }];
    else if (state.move.startsWith('escape')) {
      yield 'a-shown ';
      await latch();
    } else if (state.move === 'repair')
      yield content.includes('no tool') ? `a-fixed\n${call('read', { path: 'p' })}` : call('nothing');
    else yield number % 3 ? `a-${number % 2}` : `a-call\n${call('read', { path: 'p' })}`;
  };
  let service = await rig.serveWithClock();

  const withNext = (history, word) => {
    const open = history.at(-1)?.tool_calls?.[0];
    return [...history, open ? { role: 'tool', tool_call_id: open.id, content: `r-${word}` } : user(`u-${word}`)];
  };
  const expecting = (messages) =>
    state.expected.push(messages.flatMap(({ content }) => wordsIn(content)).join()) && messages;
  const send = async (messages) => {
    const { message, error } = await rig.ask(expecting(messages), { tools: state.offered });
    expect(error?.code).toBe(state.move === 'fail' ? 'turn_failed' : undefined);
    // Past the time for which a failure answers its own retries.
    if (error) service.clock.wind(16_000);
    return message ? [...messages, message] : messages;
  };
  const say = (history, word) => send(withNext(history, word));
  const pressEscape = async (history, word, shown) => {
    // A word of its own, since an equal request would join this turn.
    const asked = expecting(withNext(history, `esc${standIn.turns.length}`));
    await service.askAndLeave(asked, { tools: state.offered });
    state.move = 'say';
    return say([...asked, ...shown], word);
  };
  const moves = {
    say,
    fail: say,
    repair: say,
    undo: (history, word) => say(history.slice(0, -2), word),
    edit: (history, word) =>
      say(
        history.map((old, at) => (at === word % history.length ? { ...old, content: 'u-edited' } : old)),
        word,
      ),
    branch: async (history, word) =>
      (await Promise.all([say(history, word), say(history, word + 1), say(history, word)]))[word % 3],
    escape: (history, word) => pressEscape(history, word, []),
    escapeLate: (history, word) => pressEscape(history, word, [said('a-shown')]),
    async aside(history, word) {
      if (history.at(-1)?.role === 'assistant' && !history.at(-1).tool_calls)
        await send([...history, user('[SUGGESTION MODE u-aside')]);
      return say(history, word);
    },
    retool(history, word) {
      state.offered = OFFERS[(OFFERS.indexOf(state.offered) + 1 + word) % OFFERS.length];
      return say(history, word);
    },
    vanish: (history, word) => standIn.threads.delete(standIn.turns.at(-1)?.thread.id) === null || say(history, word),
    async restart(history, word) {
      service = await service.restart();
      return say(history, word);
    },
  };
  const move = fc.constantFrom(...Object.keys(moves), 'say', 'say', 'say');
  const property = fc.asyncProperty(
    fc.array(fc.tuple(move, fc.nat(2)), { minLength: 6, maxLength: 14 }),
    async (script) => {
      let history = [];
      for (const [name, word] of script) {
        Object.assign(state, { expected: [], move: name });
        history = await moves[name](history, word);
        expect(state.mismatches).toEqual([]);
      }
    },
  );
  await fc.assert(property, { ...SEEDED, numRuns: Number(process.env.RUNS ?? 30), endOnFailure: true });
  const sent = (note) => standIn.turns.filter(({ content }) => content.includes(note)).length;
  for (const note of ['was cut off', 'did not reach', 'aside is over', 'no longer offered', 'have changed'])
    expect(sent(note), note).toBeGreaterThan(3);
});
