// Several coding clients take random actions at once, against a model of what each thread may remember.
// Every message and reply has a word of its own, so a thread's text shows exactly what it holds.
import fc from 'fast-check';
import { DialectClient } from './dialects.mjs';
import { eventually, latch, sleep, TOOLS, user } from './rig.mjs';
import { LOSE_LINK } from './stand-in.mjs';

const TURN_USD = 0.25;
const ACTIONS = 'step step step step say escape escapeLate retry undo regenerate aside retool cut kill'.split(' ');
const [READ, WRITE] = TOOLS;
const OFFERS = [TOOLS, [...TOOLS, { ...READ, function: { ...READ.function, name: 'tickets' } }], [WRITE]];

const CLIENTS = [
  {
    dialect: 'messages',
    runsInOrder: true,
    headers: (session) => ({ 'user-agent': 'claude-cli/2.1.358', 'x-claude-code-session-id': session }),
    asideHeaders: { 'x-claude-code-request-class': 'auxiliary' },
    interruption: [user('[Request interrupted by user]\n')],
  },
  {
    dialect: 'responses',
    headers: (session) => ({ 'user-agent': 'codex-tui/0.177.4', 'session-id': session }),
    asideHeaders: { 'x-codex-turn-metadata': '{"thread_source":"tui_side_chat"}' },
    interruption: [user('<turn_aborted>\nStopped\n</turn_aborted>')],
  },
  {
    dialect: 'chat',
    headers: (session) => ({ 'user-agent': 'opencode/1.19.5', 'x-session-id': session }),
    interruption: [],
  },
];

/** `u` is the user's, `r` a result, and `a` a reply. */
const wordsIn = (text) => text?.match(/\b[uar]-\d+\b/g) ?? [];
const namesOf = (tools) => tools.map((tool) => tool.function.name).sort();

/** What a model believes that reads its thread and obeys our notes. */
function beliefOf({ messages }) {
  const [words, tools] = [[], new Set()];
  let [beforeReply, beforeAside] = [0, 0];
  for (const { role, content } of messages) {
    if (/^Your last reply (?:was cut off|did not reach)/m.test(content)) words.length = beforeReply;
    if (content.includes('The aside is over')) words.length = beforeAside;
    const [main, aside] = content.split('An aside starts here');
    words.push(...wordsIn(main));
    if (aside) beforeAside = words.length;
    words.push(...wordsIn(aside));
    if (role === 'user') beforeReply = words.length;
    for (const [, name] of content.matchAll(/^\{"name":"local_(\w+)"/gm)) tools.add(name);
    for (const [, name] of /no longer offered: .*/.exec(content)?.[0].matchAll(/local_(\w+)/g) ?? [])
      tools.delete(name);
  }
  return { words, tools: [...tools].sort() };
}

/** Plays Hyperagent's model, runs the service, and collects all that must not happen. */
class World {
  faults = [];
  freeSteps = 0;
  /** What each client is asking, by the last word of its history. */
  asking = new Map();
  #lastNumber = 0;

  constructor(rig) {
    this.rig = rig;
    const { standIn } = rig;
    standIn.script = (turn) => this.#answer(turn);
    standIn.override = ({ path, send }) => {
      const thread = standIn.threads.get(path.split('/')[3]);
      return (
        thread &&
        path.endsWith('/usage') &&
        send(200, { totals: { total_cost_usd: (thread.turnCount ?? 0) * TURN_USD } })
      );
    };
    this.service = this.#serve();
  }

  word(letter) {
    return `${letter}-${++this.#lastNumber}`;
  }

  kill() {
    this.service = this.service.then((service) => service.crash()).then(() => this.#serve());
    return this.service;
  }

  #serve() {
    return this.rig.serve({ HYPERAGENT_RECOVERY_SECONDS: '600' });
  }

  async *#answer({ thread, call, content }) {
    // All conversations start alike, so that one can be taken for another.
    if (thread.messages.length === 1 && wordsIn(content).join() === 'u-0') return yield 'a-0';
    const belief = beliefOf(thread);
    const ask = this.asking.get(belief.words.findLast((word) => word[0] !== 'a'));
    if (!ask) return this.faults.push({ fault: 'a turn that nobody asked for', belief });
    const held = thread.messages.flatMap((message) => wordsIn(message.content));
    const strays = held.filter((word) => !ask.words.includes(word) && !ask.disowned.has(word));
    if (strays.length) this.faults.push({ fault: "a thread holds what was taken back, or is another's", strays });
    if (String([belief.words, belief.tools]) !== String([ask.words, namesOf(ask.tools)]))
      this.faults.push({ fault: "a thread's memory differs from the history", belief, history: ask.words });
    if (ask.reply) this.faults.push({ fault: 'billed twice', history: ask.words });

    if (
      ask.isOwed &&
      !ask.isAside &&
      !thread.messages.some((message) => /did not run\. Write again/.test(message.content))
    )
      this.faults.push({ fault: 'the model takes a call for done that did not run', content });

    const word = this.word('a');
    const paths = Array.from({ length: ask.isAside ? 0 : this.#lastNumber % 4 }, (_, at) => `${word.slice(2)}/${at}`);
    ask.reply = { text: `${word} and the rest\n`, paths };
    if (ask.isAside || ask.isEscaped) ask.disowned.add(word);
    yield `${word} `;
    if (ask.isCut) yield LOSE_LINK;
    await ask.held;
    yield `and the rest\n${paths.map((path) => call('write', { path, content: '' })).join('')}`;
  }
}

class Conversation {
  history = [user('u-0')];
  tools = TOOLS;
  /** The words of its cut replies and asides, which its threads may hold. */
  disowned = new Set();
  /** The calls of the last reply that it has not been handed yet. */
  owed = [];

  constructor(world, number) {
    this.world = world;
    this.kind = CLIENTS[number % CLIENTS.length];
    this.headers = this.kind.headers(`session ${number}`);
    this.client = new DialectClient(world.rig.port, this.kind.dialect);
  }

  async step() {
    if (this.history.at(-1).role !== 'tool') await this.say();
    else await this.#send(this.history, { owed: this.owed });
  }

  say(how) {
    return this.#send([...this.history, user(this.world.word('u'))], how);
  }

  async escape(showsPart = false) {
    const asked = [...this.history, user(this.world.word('u'))];
    const { text } = await this.#ask(asked, { isEscaped: true, held: latch(), leaves: 1 });
    this.history = [
      ...asked,
      ...(showsPart && text ? [{ role: 'assistant', content: text }] : []),
      ...this.kind.interruption,
    ];
    // The service has to see the connection close first.
    await sleep(50);
    await this.say();
  }

  escapeLate() {
    return this.escape(true);
  }

  retry() {
    return this.say({ held: latch(), leaves: 1, between: () => sleep(50) });
  }

  kill() {
    return this.say({ held: latch(), leaves: 1, between: () => this.world.kill() });
  }

  cut() {
    return this.say({ isCut: true });
  }

  undo() {
    const at = this.history.findLastIndex(({ content }) => content.startsWith('u-'));
    if (at > 0) Object.assign(this, { history: this.history.slice(0, at), owed: [] });
    return this.say();
  }

  async regenerate() {
    const at = this.history.findLastIndex(({ role, content }) => role === 'assistant' && content);
    if (at <= 1 || this.history[at].content !== this.lastReply?.text) return this.say();
    // A service that is killed before it has noted the delivery would take this for a retry.
    await this.world.service.then(() => sleep(50));
    this.owed = [];
    return this.#send(this.history.slice(0, at), { mayRepeat: this.lastReply });
  }

  async aside() {
    if (!this.kind.asideHeaders) return this.step();
    const word = this.world.word('u');
    this.disowned.add(word);
    await this.#ask([...this.history, user(word)], { isAside: true });
  }

  retool() {
    this.tools = OFFERS[(OFFERS.indexOf(this.tools) + 1) % OFFERS.length];
    return this.say();
  }

  async #send(messages, how) {
    const { text, calls, isWhole } = await this.#ask(messages, how);
    const results = calls.map(({ id }) => ({ role: 'tool', tool_call_id: id, content: this.world.word('r') }));
    const reply = { role: 'assistant', content: text, ...(calls.length && { tool_calls: calls }) };
    this.history = isWhole ? [...messages, reply, ...results] : messages;
    if (!isWhole) await this.say();
  }

  /** Sends a request until it has an answer or a final error. It hangs up at the first word of the first `leaves` tries. */
  async #ask(messages, { leaves = 0, between, mayRepeat, ...how } = {}) {
    const { world, tools, disowned } = this;
    const words = messages.flatMap(({ content }) => wordsIn(content));
    const ask = { ...how, words, tools, disowned, isOwed: this.owed.length > 0 };
    world.asking.set(
      words.findLast((word) => word[0] !== 'a'),
      ask,
    );
    const headers = { ...this.headers, ...(how.isAside && this.kind.asideHeaders) };
    for (let left = 0; ; ) {
      await world.service;
      const reply = await this.client.ask(messages, { tools, headers, leave: left < leaves });
      // A connection that another client's kill has cut is as good as one that was closed.
      if (left < leaves && !reply.error) {
        if (!between) return reply;
        left++;
        await between();
        setTimeout(how.held.release, 50);
      } else if (reply.isWhole || reply.error) {
        this.#check(ask, reply, mayRepeat);
        return reply;
      } else await sleep(50);
    }
  }

  #check({ words, reply: paid, owed = [], isAside }, { text, calls, error }, mayRepeat) {
    const got = { text, paths: calls.map((call) => JSON.parse(call.function.arguments).path) };
    // A kill between booking a message and sending it fails a request that cost nothing.
    if (words.length === 1 || (!paid && error)) return;
    const due = paid ?? (text === mayRepeat?.text ? mayRepeat : undefined) ?? { text: '', paths: owed };
    const step = this.kind.runsInOrder ? due.paths : due.paths.slice(0, 1);
    if (!isAside) Object.assign(this, { owed: due.paths.slice(step.length), lastReply: paid ?? this.lastReply });
    if (!text) this.world.freeSteps++;
    if (JSON.stringify(got) !== JSON.stringify({ text: due.text, paths: step }) || !(text || step.length))
      this.world.faults.push({ fault: 'an answer is not whole, or not its own', got, due, error });
  }

  async play(actions) {
    await this.#send(this.history);
    for (const action of actions) await this[action]();
  }
}

/** Gives the faults that were found, and how the books compare with what the stand-in billed. */
export async function playConversations(rig, { conversations, actions, seed }) {
  const world = new World(rig);
  const script = fc.array(fc.noBias(fc.constantFrom(...ACTIONS)), { minLength: actions, maxLength: actions });
  const scripts = fc.sample(script, { seed, numRuns: conversations });
  await Promise.all(scripts.map((list, number) => new Conversation(world, number).play(list)));

  const billed = rig.standIn.turns.length;
  const readBooks = async () => {
    const rows = await rig.books();
    const usd = rows.reduce((sum, { cost_usd }) => sum + (cost_usd ?? 0), 0);
    const sure = rows.filter(({ outcome }) => outcome !== 'unsure' && outcome !== 'not_sent').length;
    return {
      billed,
      rows: rows.length,
      usd,
      addUp: sure <= billed && billed <= rows.length && usd === billed * TURN_USD,
    };
  };
  await eventually(async () => (await readBooks()).addUp, 20).catch(() => {});
  return { faults: world.faults, freeSteps: world.freeSteps, books: await readBooks(), service: await world.service };
}
