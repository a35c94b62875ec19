// The stand-in, in a process of its own. The last directive in a message, such as [[words 500]], scripts the reply.
import { setTimeout as sleep } from 'node:timers/promises';
import { StandIn } from '../support/stand-in.mjs';

const WORD = 'word ';
const standIn = await StandIn.start();
Object.assign(standIn, { keepsHistory: false, session: 'bench-session' });
const sent = { turns: 0, bytes: 0, heldBytes: 0, threads: new Set() };

const directiveOf = (text) =>
  /^\[\[(\w+) (\w+)\]\]/.exec(text.slice(text.lastIndexOf('[[')))?.slice(1) ?? ['echo', 'OK'];

standIn.script = (turn) => {
  const { content, call, thread } = turn;
  sent.turns++;
  sent.lastAt = Date.now();
  sent.bytes += Buffer.byteLength(content);
  sent.heldBytes += thread.bytes ?? 0;
  thread.bytes = (thread.bytes ?? 0) + Buffer.byteLength(content);
  sent.threads.add(thread.id);
  const [kind, value] = directiveOf(content);
  standIn.chunkChars = kind === 'words' ? WORD.length : 100;
  const replies = {
    echo: () => value,
    words: () => WORD.repeat(value),
    prose: () => WORD.repeat(value / WORD.length),
    argument: () => call('write', { path: 'a' }, { content: 'line of text, 20 ch\n'.repeat(value / 20) }),
    async *hang() {
      yield 'Let me see. ';
      while (!turn.interrupted) await sleep(5);
    },
    call: () => call('read', { path: value }),
    calls: () => call('write', { path: 'a', content: '' }).repeat(value),
    task() {
      const [look, edit] = ['read', 'write'].map((name) => call(name, { path: 'a', content: '' }).repeat(2));
      const check = call('bash', { path: 'test' });
      // The scripted model relies on the order of its calls only if it is told that it may.
      thread.replies ??= content.includes('one after another') ? [look, edit + check] : [look, edit, check];
      return thread.replies.shift() ?? 'Done.';
    },
  };
  return replies[kind]();
};

/** The same replies in OpenAI's shape, for the peer. */
async function answerLikeOpenAi({ body, response }) {
  const [kind, value] = directiveOf(JSON.stringify(body.messages.at(-1).content));
  const chunk = (delta, finish_reason = null) =>
    `data: ${JSON.stringify({ id: 'c', choices: [{ index: 0, delta, finish_reason }] })}\n\n`;
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  for (const content of kind === 'words' ? Array(Number(value)).fill(WORD) : [value]) {
    if (!response.write(chunk({ content }))) await new Promise((resolve) => response.once('drain', resolve));
  }
  response.end(`${chunk({}, 'stop')}data: [DONE]\n\n`);
  return true;
}

standIn.override = (call) => {
  if (call.path === '/v1/chat/completions') return answerLikeOpenAi(call);
  if (call.path !== '/counts') return false;
  call.send(200, { ...sent, threads: sent.threads.size });
  Object.assign(sent, { lastAt: undefined, turns: 0, bytes: 0, heldBytes: 0, threads: new Set() });
  return true;
};

console.log(standIn.url);
