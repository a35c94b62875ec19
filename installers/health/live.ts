import { randomBytes } from 'node:crypto';
import os from 'node:os';
import { ourCommand } from '../../src/base/advice.js';
import { BridgeError } from '../../src/base/errors.js';
import type { ModelAtEffort } from '../../src/base/models.js';
import { findModel, MODELS } from '../../src/base/models.js';
import { Bridge } from '../../src/bridge.js';
import { readIntent } from '../../src/clients/intent.js';
import { readBase64 } from '../../src/conversation/attachments.js';
import type { AnswerEvent, Conversation, Message, Reply } from '../../src/conversation/conversation.js';
import { upload } from '../../src/hyperagent/uploads.js';
import type { Route } from '../../src/hyperagent/upstream.js';
import type { Settings } from '../../src/profile/settings.js';
import { wholeAnswerOf } from '../../src/protocols/protocol.js';
import { Provider } from '../../src/provider/provider.js';
import type { Check } from '../../src/status/check.js';
import { fail, failedWith, ok, warn } from '../../src/status/check.js';
import { pdfSaying } from './pdf.js';

const REPORT = 'Report this output.';
const PIXEL = 'R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7';
const TOOL = {
  name: 'get_number',
  description: 'Gives the number of the day.',
  parameters: { type: 'object', properties: {} },
};

/** Billed: a tool call, its follow-up and a question about a PDF, for each model on each route that has credentials. */
export async function liveChecks(main: Bridge, say: (line: string) => void): Promise<Check[]> {
  const { settings, session, official } = main;
  const usable: Record<Route, boolean> = { session: session.state === 'valid', official: official.signIn.exists() };
  const routes = (['session', 'official'] as const).filter(
    (route) => usable[route] && [route, 'auto'].includes(settings.route),
  );
  if (!routes.length)
    return [fail('live', 'No route has working credentials, so nothing was sent.', 'Mend the faults above.')];
  const checks: Check[] = [];
  for (const route of routes) checks.push(...(await checkRoute({ ...settings, route }, main, say)));
  return checks;
}

/** The report goes into public bug reports, and a home folder tells the user's name. */
export function withoutHome(text: string): string {
  return os.homedir().length > 1 ? text.replaceAll(os.homedir(), '~') : text;
}

async function checkRoute(settings: Settings, { log }: Bridge, say: (line: string) => void): Promise<Check[]> {
  const assumptions = new Map<string, boolean>();
  const bridge = new Bridge(settings, log, {
    apiObserver: { onAssumption: (name, held) => assumptions.set(name, held && (assumptions.get(name) ?? true)) },
  });
  bridge.workers.join('host', bridge.runs.account);
  const provider = new Provider(bridge, { ...settings, threadIdleSeconds: Math.max(settings.threadIdleSeconds, 900) });
  const checks: Check[] = [];
  for (const model of MODELS.map(({ alias }) => findModel(alias, settings.effort))) {
    say(`Running three billed turns of ${model.name} on the ${settings.route} route…`);
    checks.push(...(await checkModel(provider, model, `live ${settings.route} ${model.alias}`)));
  }
  if (settings.route === 'session') await tryFreeCalls(bridge);
  await bridge.store.writeEventually(() => {
    for (const { id } of bridge.ledger.ownIdle()) bridge.ledger.retire(id, false);
  });
  await provider.cleaner.finish();
  await bridge.close();
  for (const [name, held] of assumptions) {
    checks.push(held ? ok(`api ${name}`, 'held') : warn(`api ${name}`, 'did not hold', REPORT));
  }
  return checks;
}

async function checkModel(provider: Provider, model: ModelAtEffort, name: string): Promise<Check[]> {
  const [word, number] = [`word${randomBytes(3).toString('hex')}`, String(1000 + randomBytes(2).readUInt16BE())];
  const prompt = `The code word is ${word}. Call get_number. Once you have its result, reply with the code word and the number.`;
  const messages: Message[] = [{ role: 'user', parts: [prompt] }];
  const ask = (choice: Conversation['choice']): Promise<Reply> =>
    answer(provider, model, {
      messages: [...messages],
      tools: [TOOL],
      choice,
      parallelCalls: false,
      stopSequences: [],
    });
  const checks: Check[] = [];
  try {
    messages.push(await ask('required'), { role: 'result', name: TOOL.name, position: 0, parts: [number] });
    checks.push(ok(`${name} tool call`, 'valid'));
    const second = await ask('auto');
    const { text } = second;
    const [followUp, recall] = [`${name} follow-up`, `${name} recall`];
    const turnOffReuse = `Turn reuse off: set HYPERAGENT_THREAD_IDLE_SECONDS=0, and run ${ourCommand('install')}.`;
    checks.push(
      text.includes(number)
        ? ok(followUp, "used the tool's result")
        : fail(followUp, "The reply lacks the tool's result.", REPORT),
      text.includes(word)
        ? ok(recall, 'remembered its first turn')
        : fail(recall, 'The thread forgot its first turn.', turnOffReuse),
    );
    const secret = `pdf${randomBytes(3).toString('hex')}`;
    const pdf = readBase64('application/pdf', pdfSaying(secret).toString('base64'), 'check.pdf');
    messages.push(second, { role: 'user', parts: ['Which word is in this PDF? Reply with the word alone.', pdf] });
    const canRead = (await ask('auto')).text.includes(secret);
    checks.push(
      canRead
        ? ok(`${name} PDF`, 'read its text')
        : warn(`${name} PDF`, 'The model did not read an attached PDF.', 'Paste the text of a PDF instead.'),
    );
  } catch (error) {
    const { code } = BridgeError.from(error);
    checks.push(failedWith(`${name} (${code})`, error, code === 'no_agent' ? warn : fail));
  }
  return checks;
}

async function answer(provider: Provider, model: ModelAtEffort, conversation: Conversation): Promise<Reply> {
  const intent = readIntent([], { habits: [], headers: {} });
  const { subscription: listener } = await provider.answer({ model, conversation, intent, client: 'doctor' });
  const events: AnswerEvent[] = [];
  for (let batch = await listener.next(); batch; batch = await listener.next()) events.push(...batch);
  listener.close(true);
  const { text, calls } = wholeAnswerOf(events);
  return { role: 'assistant', text, calls };
}

/** The calls that a good turn doesn't need. Each reports its own outcome to the observer. */
async function tryFreeCalls({ upstream: { session }, ledger, network }: Bridge): Promise<void> {
  const note = (name: string, held: boolean): void => session.client.observer.onAssumption?.(name, held);
  const attachment = { filename: 'pixel.gif', mimeType: 'image/gif', base64: PIXEL };
  const uploaded = upload(network, attachment, (file) => session.reserveUpload(file));
  note('PUT to the upload URL', await uploaded.then(Boolean, () => false));
  await session.credit().catch(() => {});
  const [thread] = ledger.ownIdle();
  if (!thread) return;
  const messages = await session.messages(thread).catch(() => undefined);
  if (messages)
    note('messages come oldest first', messages[0]?.role === 'user' && messages.at(-1)?.role === 'assistant');
  await session.interrupt(thread).catch(() => {});
  note(
    'field isArchived',
    await session.archive(thread).then(
      () => true,
      () => false,
    ),
  );
}
