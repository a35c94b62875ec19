// What a turn was sent and what the model said. We store no text, so both are read from the turn's thread.
import { ourCommand } from '../../src/base/advice.js';
import { BridgeError, hasCode } from '../../src/base/errors.js';
import type { Bridge } from '../../src/bridge.js';
import type { Transcript } from '../../src/hyperagent/upstream.js';
import { costOfTurn, kindOf, outcomeOf, percent, reuseOf, tokensOf } from '../../src/status/wording.js';
import type { TurnView } from '../../src/turns/usage-report.js';
import { printable, say, sayJson, sayTable } from '../terminal.js';

export async function showTurn(bridge: Bridge, flags: { json: boolean; turn?: number }): Promise<void> {
  const turn = bridge.usage.turn(flags.turn);
  if (!turn) {
    const reason = flags.turn === undefined ? 'There has been no turn yet.' : `There is no turn ${flags.turn}.`;
    throw new BridgeError('not_found', reason, `${ourCommand('usage --turns')} lists those of the last days.`);
  }
  if (!flags.json) sayTable(describeTurn(turn));
  const { sent, said } = await readTranscript(bridge, turn);
  if (flags.json) return sayJson({ turn, sent, said });
  say(`\n--- sent ---\n${printable(sent)}`);
  for (const text of said) say(`\n--- said ---\n${printable(text)}`);
  if (!said.length) say('\nThe thread holds no reply to it.');
}

async function readTranscript({ books, upstream }: Bridge, { id, thread_id, kind }: TurnView): Promise<Transcript> {
  const gone = (): BridgeError =>
    new BridgeError(
      'thread_gone',
      `The thread of turn ${id} is gone, and its text with it.`,
      'The bridge stores no text, and deletes a thread once it has been idle for HYPERAGENT_THREAD_IDLE_SECONDS.',
    );
  const sent = books.sent(id);
  if (!sent && (kind === 'completion' || kind === 'repair')) throw gone();
  const thread = sent?.threadId && { id: sent.threadId, route: sent.route, account: sent.account ?? undefined };
  const transcript = await (thread &&
    upstream
      .transcript(thread, { ...sent.locator, later: books.digestsAfter(sent) })
      .catch((error) => Promise.reject(hasCode(error, 'thread_gone') ? gone() : error)));
  if (transcript) return transcript;
  const nextStep = thread_id
    ? `Look for it in the thread ${thread_id} at hyperagent.com.`
    : 'It has no thread that we know of.';
  throw new BridgeError('not_found', `The message of turn ${id} can't be found in its thread.`, nextStep);
}

function describeTurn(turn: TurnView): string[][] {
  const { id, model, effort, client, route, thread_id, seconds, cache_read_tokens: cached, input_tokens } = turn;
  const cache = cached === null ? '' : `, ${percent(cached / (input_tokens || 1))} of the input from the cache`;
  return [
    ['turn', `${id}, ${new Date(turn.started_at).toLocaleString('sv-SE')}`],
    ['model', `${model}, at the effort ${effort}`],
    ['for', `${client}, ${kindOf(turn)}`],
    ['thread', `${printable(thread_id ?? 'unknown')} on the ${route} route, ${reuseOf(turn)}`],
    ['outcome', `${outcomeOf(turn)}${seconds === null ? '' : `, ${seconds} s`}`],
    ['tokens', `${tokensOf(turn)} in / out${cache}`],
    ['cost', costOfTurn(turn)],
  ];
}
