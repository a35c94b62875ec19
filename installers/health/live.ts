// `doctor --live`: a few billed turns, to learn where the real service differs from what we assume.

import os from 'node:os';
import { BridgeError, succeeds } from '../../src/base/errors.js';
import { Bridge } from '../../src/bridge.js';
import { SEARCH_TOOL } from '../../src/hyperagent/thread-messages.js';
import { upload } from '../../src/hyperagent/uploads.js';
import type { Route } from '../../src/hyperagent/upstream.js';
import { allowedModels } from '../../src/profile/models.js';
import { Provider } from '../../src/provider/provider.js';
import { type Check, fail, failedWith, ok, warn } from '../../src/status/check.js';
import type { Say } from '../terminal.js';
import { LiveConversation, REPORT, TURNS_ON } from './live-conversation.js';
import { isPlainName, mergeShapes, type Shape, shapeOf } from './shapes.js';

const PIXEL = 'R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7';

export interface LiveReport {
  checks: Check[];
  /** For each call and frame, the names and types of what came back. */
  shapes: Record<string, Shape>;
}

/** It uses the first model, or with `allModels` each, on every route that has credentials. */
export async function runLive(main: Bridge, allModels: boolean, say: Say): Promise<LiveReport> {
  const { settings, accountStatus, official, log } = main;
  const usable: Record<Route, boolean> = {
    session: accountStatus.session() === 'valid',
    official: official.signIn.exists(),
  };
  const routes = (['session', 'official'] as const).filter(
    (route) => usable[route] && [route, 'auto'].includes(settings.route),
  );
  if (!routes.length) {
    return {
      checks: [fail('live', 'No route has working credentials, so nothing was sent.', 'Mend the faults above.')],
      shapes: {},
    };
  }
  const models = allowedModels(settings).slice(0, allModels ? undefined : 1);
  const turns = models.length * routes.reduce((sum, route) => sum + TURNS_ON[route], 0);
  const aliases = models.map(({ alias }) => alias).join(', ');
  say(`This bills ${turns} small turns of ${aliases} at low effort, and one more for each reply that needs a repair.`);

  const checks: Check[] = [];
  const shapes = new Map<string, Shape>();
  const assumptions = new Map<string, boolean>();
  const frames: string[] = [];
  const apiObserver = {
    onAssumption: (name: string, held: boolean): void =>
      void assumptions.set(name, held && (assumptions.get(name) ?? true)),
    onReply(given: string, value: unknown): void {
      const name = given.startsWith('frame ') && !isPlainName(given.slice('frame '.length)) ? 'frame *' : given;
      const { toolName } = Object(value);
      if (name.startsWith('frame '))
        frames.push(name.slice('frame '.length) + (SEARCH_TOOL.test(toolName) ? ` of ${toolName}` : ''));
      shapes.set(name, mergeShapes(shapes.get(name), shapeOf(value)));
    },
  };
  for (const route of routes) {
    const bridge = new Bridge({ ...settings, route }, log, { apiObserver, clock: main.clock });
    bridge.workers.register('host');
    const provider = new Provider(bridge, {
      ...settings,
      threadIdleSeconds: Math.max(settings.threadIdleSeconds, 3600),
    });
    for (const model of models) {
      const conversation = new LiveConversation(bridge, provider, { ...model, effort: 'low' }, route, frames);
      await conversation.run().catch((error) => {
        const { code } = BridgeError.from(error);
        conversation.checks.push(
          failedWith(`${conversation.name} (${code})`, error, code === 'no_agent' ? warn : fail),
        );
      });
      checks.push(...conversation.checks);
    }
    if (route === 'session') await tryFreeCalls(bridge, apiObserver.onAssumption);
    await provider.stop();
    await bridge.store.writeEventually(() => {
      for (const { id } of bridge.providerThreads.ownIdle()) bridge.providerThreads.retire(id);
    });
    await provider.cleaner.finish();
    await bridge.close();
  }
  for (const frame of routes.includes('session') ? ['frame session_start', 'frame thread_runtime_latched'] : []) {
    assumptions.set(frame, shapes.has(frame));
  }
  for (const [name, held] of assumptions)
    checks.push(held ? ok(`api ${name}`, 'held') : warn(`api ${name}`, 'did not hold', REPORT));
  return { checks, shapes: Object.fromEntries([...shapes].sort()) };
}

/** The report goes into public bug reports, and a home folder tells the user's name. */
export function withoutHome(text: string): string {
  return os.homedir().length > 1 ? text.replaceAll(os.homedir(), '~') : text;
}

/** The calls that a good turn doesn't need. The session client reports each call's own outcome. */
async function tryFreeCalls(
  { upstream: { session }, providerThreads, network }: Bridge,
  note: (name: string, held: boolean) => void,
): Promise<void> {
  const attachment = { filename: 'pixel.gif', mimeType: 'image/gif', base64: PIXEL };
  note('PUT to the upload URL', await succeeds(upload(network, attachment, (file) => session.reserveUpload(file))));
  await succeeds(session.credit());
  const [thread] = providerThreads.ownIdle();
  if (!thread) return;
  const messages = await session.messages(thread).catch(() => undefined);
  if (messages)
    note('messages come oldest first', messages[0]?.role === 'user' && messages.at(-1)?.role === 'assistant');
  await session.hasFailed(thread);
  note('field isArchived', await succeeds(session.archive(thread)));
}
