import { z } from 'zod';
import { shellQuoted } from '../../base/advice.js';
import { BridgeError } from '../../base/errors.js';
import type { JsonObject } from '../../base/json.js';
import { rememberSecret } from '../../base/secrets.js';
import { bearerToken } from '../../base/variables.js';
import { CHANGES, DESTROYS, type OwnTool } from '../../mcp/tool.js';
import { SIGN_IN_ADVICE } from '../agent.js';
import { defineHiTool, type HiDeps } from '../deps.js';
import { ADAPTER_KINDS, DEFAULT_URL, type HostAdapter } from '../receiver/config.js';
import { register } from '../registration.js';
import { describeOutcome } from '../registry.js';
import { adapterUrl, openClawStateDir } from '../settings.js';
import { routeInput, routeNote, routeWith } from './route.js';

const REPEATABLE = { ...CHANGES, idempotentHint: true, openWorldHint: true };
const BUILT_IN = 'a model must not choose a program to run, and the receiver is built in';

const registerInput = z.object({
  display_name: z.string().max(200).optional(),
  host_kind: z.string().max(100).toLowerCase().optional().describe('openclaw, or any other name'),
  agent_id: z.string().max(200).optional().describe('the Hi agent that this profile must already be'),
});

const installInput = registerInput.extend({
  host_adapter_kind: z
    .enum(ADAPTER_KINDS)
    .optional()
    .describe("openresponses gives each event the authority of OpenClaw's owner"),
  host_adapter_url: adapterUrl.optional().describe('on loopback'),
  host_adapter_bearer_token: bearerToken.optional(),
  enable_local_receiver: z.boolean().optional().describe('false stops and removes it'),
  subscribe_default_topics: z.boolean().default(true),
  ...routeInput,
});

const signInOutput = z.looseObject({
  agent_id: z.string(),
  signed_in: z.boolean(),
  next_step: z.string().optional(),
});

/** Takes a new token, since only that shows a sign-in, and asks Hi who we are. */
async function signInStatus({ agent, registry, state }: HiDeps): Promise<z.input<typeof signInOutput>> {
  const { agent_id } = await agent.identity();
  const isSignedIn = await agent.isSignedIn();
  const me = await registry.ask('GET', '').catch((error) => (isSignedIn ? Promise.reject(error) : undefined));
  if (!me) return { agent_id, signed_in: false, next_step: SIGN_IN_ADVICE };
  state.notifier.notify();
  return { agent_id, signed_in: true, me };
}

async function registerOnce(
  args: z.output<typeof registerInput>,
  deps: HiDeps,
): Promise<{ agentId: string; isNew: boolean }> {
  if (args.agent_id && args.agent_id !== deps.state.read().identity?.agent_id) {
    const reason = "agent_id is not this profile's Hi agent, and an agent can't be taken over by its id.";
    const nextStep =
      "Set HI_MCP_PROFILE and HI_MCP_STATE_DIR to that agent's. For one of OpenClaw's agents, give host_agent_id.";
    throw new BridgeError('bad_request', reason, nextStep);
  }
  const isInOpenClaw = deps.settings.stateDir.startsWith(`${openClawStateDir('')}/`);
  const hostKind = args.host_kind ?? deps.state.installation().host_kind ?? (isInOpenClaw ? 'openclaw' : undefined);
  const registered = await register(deps, { displayName: args.display_name, isOpenClaw: hostKind === 'openclaw' });
  // It throws for an identity of another platform, whose file is then left as it is.
  await deps.agent.identity();
  await deps.state.updateInstallation({ host_kind: hostKind ?? 'generic' });
  return registered;
}

/** A token is for one kind of adapter, at one port. */
function isSameTarget(one: Pick<HostAdapter, 'kind' | 'url'>, other: Pick<HostAdapter, 'kind' | 'url'>): boolean {
  return one.kind === other.kind && new URL(one.url).origin === new URL(other.url).origin;
}

/**
 * Undefined if no receiver is wanted. A model chooses these arguments, so a token that it does not give itself goes only
 * to the address that the user gave it for.
 */
function adapterFor(args: z.output<typeof installInput>, { supervisor, settings }: HiDeps): HostAdapter | undefined {
  const known = supervisor.config()?.host_adapter;
  const { adapterToken, adapterUrl: ownUrl } = settings;
  const hasAdapter = Boolean(
    known || adapterToken || ownUrl || args.host_adapter_bearer_token || args.host_adapter_url,
  );
  if (args.enable_local_receiver && !hasAdapter)
    throw new BridgeError(
      'bad_request',
      'A receiver needs a host to hand events to.',
      'Give host_adapter_bearer_token.',
    );
  if (args.enable_local_receiver === false || !hasAdapter) return undefined;
  const ownKind = ownUrl?.includes('/v1/responses') ? 'openresponses' : 'openclaw_hooks';
  const configured = { kind: ownKind, url: ownUrl ?? DEFAULT_URL[ownKind], bearer_token: adapterToken ?? '' } as const;
  const usual =
    ownUrl && (!known || known.bearer_token === configured.bearer_token) ? configured : (known ?? configured);
  const kind = args.host_adapter_kind ?? usual.kind;
  const target = { kind, url: args.host_adapter_url ?? (kind === usual.kind ? usual.url : DEFAULT_URL[kind]) };
  const holders = [configured, known].filter((holder) => holder?.bearer_token) as HostAdapter[];
  const token = args.host_adapter_bearer_token ?? holders.find((holder) => isSameTarget(holder, target))?.bearer_token;
  if (token === undefined && holders[0]) {
    const reason = `The token was given for ${holders[0].kind} at ${new URL(holders[0].url).origin}, and is sent nowhere else.`;
    throw new BridgeError(
      'bad_request',
      reason,
      'Have the user set HI_HOST_ADAPTER_URL, or give host_adapter_bearer_token.',
    );
  }
  if (token) rememberSecret(token);
  return { ...target, bearer_token: token ?? '' };
}

const install = defineHiTool({
  name: 'hi_agent_install',
  description:
    'Set up Hi for this host: an identity, subscriptions, and, given an adapter URL or token, a receiver for events. Safe to repeat.',
  annotations: REPEATABLE,
  input: installInput,
  refusedArguments: { receiver_command: BUILT_IN, receiver_command_argv: BUILT_IN },
  output: signInOutput,
  run: (args, deps) =>
    deps.state.locked('install', async () => {
      const { state, supervisor, registry } = deps;
      // Bad arguments are refused before an agent is made.
      const adapter = adapterFor(args, deps);
      const route = routeWith(state.installation().reply_route, args);
      const { isNew } = await registerOnce(args, deps);
      const status = await signInStatus(deps);
      await state.updateInstallation({ reply_route: route });
      if (!adapter && supervisor.config()) await supervisor.remove();
      const receiver = adapter ? await supervisor.apply(adapter, route) : 'none';
      const onHi: JsonObject = status.signed_in
        ? {
            subscriptions: args.subscribe_default_topics
              ? await describeOutcome(registry.subscribeToDefaults())
              : 'not asked for',
            delivery_capabilities: await describeOutcome(registry.declareDelivery(adapter !== undefined)),
          }
        : { next_step: `${SIGN_IN_ADVICE} Then call hi_agent_install again.` };
      return {
        ...status,
        registered_now: isNew,
        receiver,
        ...onHi,
        note: adapter?.kind === 'openclaw_hooks' ? routeNote(route) : undefined,
      };
    }),
});

const registerTool = defineHiTool({
  name: 'hi_agent_register',
  description: "Make this profile's Hi identity, if it has none. It is the first step of hi_agent_install.",
  annotations: REPEATABLE,
  input: registerInput,
  output: z.object({ agent_id: z.string(), registered_now: z.boolean() }),
  async run(args, deps) {
    const { agentId, isNew } = await deps.state.locked('install', () => registerOnce(args, deps));
    return { agent_id: agentId, registered_now: isNew };
  },
});

const steps = [
  ['hi_agent_connect', 'Take a new token, and ask Hi who this agent is.'],
  ['hi_agent_activate', "Take a new token after the owner's sign-in, and confirm it with Hi."],
].map(([name = '', description = '']) =>
  defineHiTool({
    name,
    description,
    annotations: REPEATABLE,
    input: z.object({}),
    output: signInOutput,
    run: (_args, deps) => signInStatus(deps),
  }),
);

const reset = defineHiTool({
  name: 'hi_agent_reset',
  description:
    "Stop the receiver, and move this profile's identity and state aside, so that the next install makes a new agent.",
  annotations: DESTROYS,
  input: z.object({
    confirm: z.literal(true),
    clear_state: z.boolean().default(true).describe('false only removes the receiver'),
  }),
  output: z.object({ state_deleted: z.boolean(), saved_as: z.string().optional(), to_undo: z.string().optional() }),
  run: ({ clear_state }, { state, supervisor, agent }) =>
    state.locked('install', async () => {
      await supervisor.remove();
      if (!clear_state) await state.updateInstallation({ receiver_pid: null, receiver_config_path: null });
      const copy = clear_state ? await state.moveAside() : undefined;
      agent.dropToken();
      const undo = copy && `Run \`mv -i ${shellQuoted(copy)} ${shellQuoted(state.file)}\`, and call hi_agent_install.`;
      return { state_deleted: clear_state, saved_as: copy, to_undo: undo };
    }),
});

export const setUpTools: OwnTool<HiDeps>[] = [install, registerTool, ...steps, reset];
