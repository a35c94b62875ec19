import { z } from 'zod';
import { BridgeError } from '../../base/errors.js';
import { newId } from '../../base/ids.js';
import { isObject } from '../../base/json.js';
import { SECOND } from '../../base/time.js';
import { withoutQuery } from '../../base/urls.js';
import { describeFailure, type PostFailure, post } from '../../events/post.js';
import { CHANGES, DESTROYS, type OwnTool, READS, SPENDS } from '../../mcp/tool.js';
import { notInstalled } from '../agent.js';
import { defineHiTool, type HiDeps } from '../deps.js';
import type { HostAdapter } from '../receiver/config.js';
import { eventPayload } from '../receiver/payload.js';
import { describeOutcome } from '../registry.js';
import type { ReplyRoute } from '../state.js';
import { optionalText, routeInput, routeNote, routeWith } from './route.js';

const anything = z.looseObject({});
const TEST_TEXT = 'This is a test of the delivery from Hirey Hi. There is nothing to do.';

const KEY_UNSENT =
  'taken, but host_session_key was not sent. It goes only to a hook, and only with send_session_key: true';
const REFUSED = { agent_id: "OpenClaw's agent is named by host_agent_id" };

/** Hands a test event straight to the host. */
export function probeHost(
  { network }: HiDeps,
  adapter: HostAdapter,
  route: ReplyRoute,
): Promise<PostFailure | undefined> {
  const event = { event_id: newId('test_'), topic: 'delivery.test', payload: { text: TEST_TEXT } };
  return post(network, adapter.url, eventPayload(adapter, route, event));
}

export function describeInstallation({ state, supervisor }: HiDeps): z.input<typeof anything> {
  const { host_kind, reply_route, receiver_last_started_at, receiver_last_error } = state.installation();
  const pid = supervisor.runningPid();
  const adapter = supervisor.config()?.host_adapter;
  const receiver = adapter && {
    running: pid !== undefined,
    pid,
    adapter_kind: adapter.kind,
    adapter_url: withoutQuery(adapter.url),
    last_started_at: receiver_last_started_at,
    last_error: receiver_last_error,
  };
  return { host_kind: host_kind ?? null, reply_route: reply_route ?? {}, receiver: receiver ?? null };
}

const installationGet = defineHiTool({
  name: 'hi_agent_installation_get',
  description: 'Show the reply route and the receiver, which are kept on this computer.',
  annotations: READS,
  input: z.object({}),
  output: anything,
  run(_args, deps) {
    const { identity } = deps.state.read();
    if (!identity) throw notInstalled();
    return {
      agent_id: identity.agent_id,
      installation_id: identity.installation_id ?? null,
      ...describeInstallation(deps),
    };
  },
});

const installationUpdate = defineHiTool({
  name: 'hi_agent_installation_update',
  description: 'Change the reply route. What is left out stays, and the receiver follows.',
  annotations: { ...CHANGES, idempotentHint: true },
  input: z.object({ ...routeInput, metadata: anything.optional().describe('passed to Hi, if it still takes it') }),
  refusedArguments: REFUSED,
  output: anything,
  run: (args, deps) =>
    deps.state.locked('install', async () => {
      const { state, supervisor, registry, agent } = deps;
      await agent.identity();
      const route = routeWith(state.installation().reply_route, args);
      const adapter = supervisor.config()?.host_adapter;
      await state.updateInstallation({ reply_route: route });
      if (adapter) await supervisor.apply(adapter, route);
      const metadata =
        args.metadata && (await describeOutcome(registry.ask('PATCH', '/installation', { metadata: args.metadata })));
      return { ...describeInstallation(deps), metadata, note: routeNote(route) };
    }),
});

const passedThrough = (['endpoints', 'subscriptions'] as const).flatMap((list) => {
  const what =
    list === 'endpoints'
      ? 'the webhooks that Hi pushes events to, for a host with a public address'
      : "the agent's topics at Hi";
  const shape =
    list === 'endpoints'
      ? '{kind: "webhook", profile, status, url, auth: {type: "hmac-sha256", secret}}'
      : '{topic, status: "active"}';
  return [
    defineHiTool({
      name: `hi_agent_${list}_list`,
      description: `List ${what}.`,
      annotations: { ...READS, openWorldHint: true },
      input: z.object({}),
      output: anything,
      run: (_args, { registry, signal }) => registry.ask('GET', `/${list}`, undefined, signal),
    }),
    defineHiTool({
      name: `hi_agent_${list}_upsert`,
      description: `Set ${what}. Each is ${shape}.`,
      annotations: { ...DESTROYS, openWorldHint: true },
      input: z.object({ [list]: z.array(anything).max(1000) }),
      output: anything,
      // Hi takes endpoints as a bare list.
      run: (args, { registry }) => registry.ask('PUT', `/${list}`, list === 'endpoints' ? args.endpoints : args),
    }),
  ];
});

const testDelivery = defineHiTool({
  name: 'hi_agent_test_delivery',
  description:
    "Send a test event to the host, on the default reply route or the one given, and ask Hi to test its side. The host's agent will run.",
  annotations: SPENDS,
  input: z.object({
    reply_channel: optionalText,
    reply_to: optionalText,
    reply_account_id: optionalText,
    reply_thread_id: optionalText,
    ...routeInput,
  }),
  refusedArguments: REFUSED,
  output: z.object({ ok: z.boolean(), host: z.string(), hi: z.string(), note: z.string().optional() }),
  async run(args, deps) {
    const { state, supervisor, agent } = deps;
    await agent.identity();
    const route = routeWith(state.installation().reply_route, {
      ...args,
      default_reply_channel: args.reply_channel ?? args.default_reply_channel,
      default_reply_to: args.reply_to ?? args.default_reply_to,
      default_reply_account_id: args.reply_account_id ?? args.default_reply_account_id,
      default_reply_thread_id: args.reply_thread_id ?? args.default_reply_thread_id,
    });
    const adapter = supervisor.config()?.host_adapter;
    const host = await testHost(deps, adapter, route, args.host_session_key);
    const hi = await testHi(deps);
    const results = [host, hi].filter((result) => !result.startsWith('not tested'));
    return {
      ok: results.length > 0 && results.every((result) => result === 'delivered'),
      host,
      hi,
      note: adapter && routeNote(route),
    };
  },
});

async function testHost(
  deps: HiDeps,
  adapter: HostAdapter | undefined,
  route: ReplyRoute,
  sessionKey?: string,
): Promise<string> {
  if (!adapter) return 'not tested, as there is no receiver';
  const failure = await probeHost(deps, adapter, route);
  if (failure) return `failed: ${describeFailure(failure)}`;
  const sendsKey = route.send_session_key && adapter.kind === 'openclaw_hooks';
  return sessionKey && !sendsKey ? KEY_UNSENT : 'delivered';
}

async function testHi({ registry, state }: HiDeps): Promise<string> {
  // Hi waits 15 s for the receiver, which may sleep for longer than that unless it is woken.
  const timers = [0.5, 3, 8].map((seconds) => setTimeout(() => state.notifier.notify(), seconds * SECOND));
  try {
    const { ok, results } = await registry.ask('POST', '/test-delivery', { topic: 'message.created', text: TEST_TEXT });
    const failed = (Array.isArray(results) ? results : []).filter(isObject).find((result) => !result.ok);
    return ok && !failed ? 'delivered' : `failed: ${String(failed?.error ?? 'Hi gave no reason').slice(0, 200)}`;
  } catch (error) {
    return `not tested. ${BridgeError.from(error).reason}`;
  } finally {
    for (const timer of timers) clearTimeout(timer);
  }
}

export const deliveryTools: OwnTool<HiDeps>[] = [installationGet, installationUpdate, ...passedThrough, testDelivery];
