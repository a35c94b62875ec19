import { randomBytes } from 'node:crypto';
import os from 'node:os';
import { BridgeError } from '../../src/base/errors.js';
import { MODELS, type Model } from '../../src/base/models.js';
import { MINUTE, withDeadline } from '../../src/base/time.js';
import { Bridge } from '../../src/bridge.js';
import type { Conversation, Message, Reply } from '../../src/conversation/conversation.js';
import { upload } from '../../src/hyperagent/uploads.js';
import type { Route } from '../../src/hyperagent/upstream.js';
import type { Settings } from '../../src/profile/settings.js';
import { Provider } from '../../src/provider/provider.js';
import { fail, failedWith, ok, warn } from '../../src/status/check.js';
import type { Check } from '../../src/status/report.js';

const REPORT = 'Report this output.';
const PIXEL = 'R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7';
const TOOL = {
  name: 'get_number',
  description: 'Gives the number of the day.',
  parameters: { type: 'object', properties: {} },
};

/** Billed: a tool call and its follow-up, for each model on each route that has credentials. */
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
  const bridge = new Bridge(settings, log, (name, held) =>
    assumptions.set(name, held && (assumptions.get(name) ?? true)),
  );
  bridge.workers.join('host', bridge.runs.account);
  const provider = new Provider(bridge, Math.max(settings.threadIdleSeconds, 900));
  const checks: Check[] = [];
  for (const model of MODELS) {
    say(`Running two billed turns of ${model.name} on the ${settings.route} route…`);
    checks.push(...(await checkModel(provider, model, `live ${settings.route} ${model.alias}`)));
  }
  await bridge.meter.settled();
  if (settings.route === 'session') await tryFreeCalls(bridge);
  for (const thread of bridge.ledger.ownIdle()) bridge.ledger.retire(thread, false);
  await provider.janitor.finish();
  await bridge.close();
  for (const [name, held] of assumptions) {
    checks.push(held ? ok(`api ${name}`, 'held') : warn(`api ${name}`, 'did not hold', REPORT));
  }
  return checks;
}

async function checkModel(provider: Provider, model: Model, name: string): Promise<Check[]> {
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
    const { text } = await ask('auto');
    const [followUp, recall] = [`${name} follow-up`, `${name} recall`];
    const turnOffReuse = 'Turn reuse off: HYPERAGENT_THREAD_IDLE_SECONDS=0 hyperagent-svc install';
    checks.push(
      text.includes(number)
        ? ok(followUp, "used the tool's result")
        : fail(followUp, "The reply lacks the tool's result.", REPORT),
      text.includes(word)
        ? ok(recall, 'remembered its first turn')
        : fail(recall, 'The thread forgot its first turn.', turnOffReuse),
    );
  } catch (error) {
    const { code } = BridgeError.from(error);
    checks.push(failedWith(`${name} (${code})`, error, code === 'no_agent' ? warn : fail));
  }
  return checks;
}

function answer(provider: Provider, model: Model, conversation: Conversation): Promise<Reply> {
  return withDeadline(10 * MINUTE, undefined, async (signal) => {
    const reply: Reply = { role: 'assistant', text: '', calls: [] };
    for await (const events of provider.answer(model, conversation, signal)) {
      for (const event of events) {
        if (event.type === 'text') reply.text += event.text;
        else if (event.type === 'done') reply.calls = event.calls;
      }
    }
    return reply;
  });
}

/** The calls that a good turn doesn't need. Each reports its own outcome to the observer. */
async function tryFreeCalls({ upstream: { session }, ledger, network }: Bridge): Promise<void> {
  const note = (name: string, held: boolean): void => session.client.observer.onAssumption?.(name, held);
  const attachment = { filename: 'pixel.gif', mimeType: 'image/gif', base64: PIXEL };
  const uploaded = upload(network, attachment, (file) => session.reserveUpload(file));
  note('PUT to the upload URL', await uploaded.then(Boolean, () => false));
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
