// Many turns among faults and kills, with a count of all that must not happen. The crash test and the soak share it.
import { randomBytes } from 'node:crypto';
import { DatabaseSync } from '@photostructure/sqlite';
import fc from 'fast-check';
import { DIALECTS, DialectClient } from './dialects.mjs';
import { eventually, memoryMiB, sleep, TOOLS as tools, user } from './rig.mjs';
import { LOSE_LINK } from './stand-in.mjs';

const CLIENTS = 20;
const TURN_USD = 0.25;
/** Of every 100 completions, these meet a fault. */
const FAULTS = [
  'hang-up',
  'hang-up',
  'hang-up',
  'hang-up',
  'lost link',
  'lost link',
  'lost link',
  '429',
  '429',
  'error',
];

const roll = (seed, count) => fc.sample(fc.noBias(fc.nat(999)), { seed, numRuns: count });
const numberIn = (text) => Number(/#(\d+)#/.exec(text.slice(text.lastIndexOf('#', text.lastIndexOf('#') - 1)))[1]);

/** Counts what the stand-in bills, by the number in each message. */
export class Bills {
  byNumber = new Map();
  #lastNumber = 0;

  constructor(standIn) {
    this.standIn = standIn;
    standIn.keepsHistory = false;
    standIn.chunkChars = 40;
  }

  get total() {
    return [...this.byNumber.values()].reduce((sum, count) => sum + count, 0);
  }

  get twice() {
    return this.total - this.byNumber.size;
  }

  nextNumber() {
    return ++this.#lastNumber;
  }

  play(script, refuses = () => false) {
    const { standIn } = this;
    standIn.script = (turn) => {
      const number = numberIn(turn.content);
      this.byNumber.set(number, (this.byNumber.get(number) ?? 0) + 1);
      turn.thread.cost = (turn.thread.cost ?? 0) + TURN_USD;
      return script(turn, number);
    };
    standIn.override = ({ path, body, send }) => {
      const thread = standIn.threads.get(path.split('/')[3]);
      if (thread && path.endsWith('/usage'))
        return send(200, { calculating: false, totals: { total_cost_usd: thread.cost ?? 0 } });
      return path.endsWith('/chat') && refuses(numberIn(body.content)) && send(429);
    };
  }

  /** A row that a crash left between booking and sending may stand for no turn. */
  beside(rig) {
    const database = new DatabaseSync(`${rig.stateDir}/state.db`, { timeout: 5000 });
    const { rows, unsure, usd } = database
      .prepare(
        "SELECT count(*) AS rows, total(outcome IN ('unsure', 'not_sent')) AS unsure, total(cost_usd) AS usd FROM turns",
      )
      .get();
    database.close();
    const match = rows - unsure <= this.total && this.total <= rows && usd === this.total * TURN_USD;
    return { billed: this.total, rows, unsure, usd, match };
  }
}

/** Conversations of five steps over all protocols. Each client retries all but a final error, and that once. */
export async function completionsUnderFire(rig, bills, { count, kills, seed }) {
  const dice = roll(seed, 10_000);
  const faultOf = (number) => FAULTS[dice[number % dice.length] % 100];
  const [refused, retrying] = [new Set(), new Set()];
  bills.play(
    async function* ({ call }, number) {
      const fault = faultOf(number);
      yield `Answer ${number}.\n`;
      if (fault === 'error') return yield { type: 'error', content: 'Failed' };
      if (fault === 'lost link') yield LOSE_LINK;
      // An answer that is all written before the service can see the hang-up counts as delivered.
      while (fault === 'hang-up' && !retrying.delete(number)) await sleep(10);
      if (kills) await sleep(30);
      yield call('read', { path: String(number) });
    },
    (number) => faultOf(number) === '429' && !refused.has(number) && refused.add(number),
  );
  const serve = () =>
    rig.serve({ HYPERAGENT_THREAD_IDLE_SECONDS: '2', HYPERAGENT_RECOVERY_SECONDS: '60' }, [
      '--supervisor',
      'background',
    ]);
  let service = await serve();
  const tally = { crossed: 0, lost: 0, unsent: 0, retries: 0, kills: 0, memory: [] };
  let started = 0;

  async function untilFinal(client, messages, number) {
    const leave = faultOf(number) === 'hang-up';
    for (let attempt = 0, finals = 0; ; attempt++, tally.retries++) {
      const reply = await client.ask(messages, { tools, leave: leave && !attempt });
      const isFinal = reply.error && ![429, 503].includes(reply.status);
      if (reply.isWhole || (isFinal && finals++)) return reply;
      await sleep(250);
      if (leave) retrying.add(number);
    }
  }

  async function converse(client) {
    for (let messages = []; started < count; ) {
      if (++started % Math.ceil(count / 10) === 0 && !kills) tally.memory.push(Math.round(memoryMiB(service.pid)));
      const [number, open] = [bills.nextNumber(), messages.at(-1)?.tool_calls[0]];
      const asked = open ? { role: 'tool', tool_call_id: open.id, content: `#${number}#` } : user(`#${number}#`);
      const { text, calls, isWhole } = await untilFinal(client, [...messages, asked], number);
      // With no status, a failed turn's first words in the thread are all that the next process can see.
      const hasItsCall =
        calls[0]?.function.arguments.includes(`"${number}"`) ??
        (faultOf(number) === 'error' && !rig.standIn.facts.status);
      if (isWhole && (text.trim() !== `Answer ${number}.` || !hasItsCall)) {
        console.error('Crossed:', { number, fault: faultOf(number), text, calls });
        tally.crossed++;
      }
      if (!isWhole && !bills.byNumber.has(number)) tally.unsent++;
      else if (!isWhole && faultOf(number) !== 'error') tally.lost++;
      messages =
        isWhole && calls.length && messages.length < 8
          ? [...messages, asked, { role: 'assistant', content: text, tool_calls: calls }]
          : [];
    }
  }

  async function killNowAndThen() {
    for (; tally.kills < kills; tally.kills++) {
      await eventually(() => started >= ((tally.kills + 1) * count) / (kills + 1), 300);
      await sleep(dice[tally.kills] / 10);
      service.kill(dice[tally.kills] % 4 ? 'SIGKILL' : 'SIGTERM');
      await service.ended;
      service = await serve();
    }
  }

  const dialects = Object.keys(DIALECTS);
  const clients = Array.from(
    { length: CLIENTS },
    (_, at) => new DialectClient(rig.port, dialects[at % dialects.length]),
  );
  await Promise.all([killNowAndThen(), ...clients.map(converse)]);
  return { ...tally, service };
}

/** Runs from two MCP hosts beside the service. Of every 1,000 runs, about `killsInThousand` see one of the three killed. */
export async function runsUnderFire(rig, bills, { count, killsInThousand, longestMs, seed }) {
  const dice = roll(seed, 3 * count);
  const delivered = new Set();
  const receiver = await rig.server(({ headers, send }) => delivered.add(headers['webhook-id']) && send(200));
  await rig.run(['endpoints', 'add', 'all', '--kind', 'webhook', '--url', receiver.url], {
    input: `whsec_${randomBytes(24).toString('base64')}`,
  });
  bills.play((_turn, number) => sleep((dice[number % count] * longestMs) / 1000, `Answer ${number}`));
  const launch = [() => rig.serve({}, ['--supervisor', 'background']), () => rig.mcp(), () => rig.mcp()];
  const processes = await Promise.all(launch.map((begin) => begin()));
  const call = (name, args) => processes[1].call(name, args);
  const running = async () => (await call('runs_list', { limit: 1000, state: 'running' })).runs.length;
  const tally = { crossed: 0, lost: 0, unsent: 0, unreported: 0, kills: 0 };
  const numbers = new Map();

  for (let at = 0; at < count; at++) {
    if (at % 200 === 0) await eventually(async () => (await running()) < 200, 300);
    const number = bills.nextNumber();
    const args = { model: 'fable-5', prompt: `#${number}#`, request_key: String(number), timeout_seconds: 600 };
    const start = () => processes[1 + (at % 2)].call('run_start', args);
    const starting = start().catch(() => {});
    if (dice[count + at] < killsInThousand) {
      const victim = dice[2 * count + at] % 3;
      await sleep(dice[2 * count + at] / 4);
      await processes[victim].crash();
      processes[victim] = await launch[victim]();
      tally.kills++;
    }
    // A host that lost its reply asks again under the same key.
    numbers.set(((await starting) ?? (await start())).run_id, number);
  }
  await eventually(async () => !(await running()), 700);

  const eventIds = new Map();
  for (;;) {
    const { events, lease_id } = await call('events_claim', { limit: 1000 });
    if (!lease_id) break;
    for (const { run_id, event_id } of events) eventIds.set(run_id, event_id);
    await call('events_ack', { lease_id });
  }
  await eventually(() => delivered.size >= eventIds.size, 300).catch(() => {});
  for (const [run_id, number] of numbers) {
    const { state, response } = await call('run_get', { run_id });
    if (state !== 'completed') tally[bills.byNumber.has(number) ? 'lost' : 'unsent']++;
    else if (response !== `Answer ${number}`) tally.crossed++;
    if (!delivered.has(eventIds.get(run_id))) tally.unreported++;
  }
  return { ...tally, service: processes[0] };
}

export const COST_FAULTS = ['at once', 'late', 'never', 'after a bad reply'];

/** Twenty clients ask until they are refused. Gives the dollars that the stand-in has billed. */
export async function spendUnderCap(rig, fault, capUsd) {
  const { standIn } = rig;
  let readings = 0;
  standIn.script = ({ thread }) => sleep(20, Object.assign(thread, { endedAt: Date.now() }) && 'OK');
  standIn.override = ({ path, send }) => {
    const thread = standIn.threads.get(path.split('/')[3]);
    if (!thread || !path.endsWith('/usage')) return false;
    if (fault === 'never' || (fault === 'after a bad reply' && readings++ % 2 === 0))
      return send(429, '<html>', { 'content-type': 'text/html' });
    const isLate = fault === 'late' && Date.now() < thread.endedAt + 12_000;
    return send(200, { totals: { total_cost_usd: isLate ? 0 : TURN_USD } });
  };
  await rig.serve({ HYPERAGENT_DAILY_USD: String(capUsd) });
  const askUntilRefused = async () => {
    while (!(await rig.ask(`Hi ${Math.random()}`)).error && standIn.turns.length * TURN_USD < 2 * capUsd);
  };
  await Promise.all(Array.from({ length: CLIENTS }, askUntilRefused));
  return standIn.turns.length * TURN_USD;
}
