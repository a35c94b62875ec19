import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { z } from 'zod';
import { SYSTEM_CLOCK } from '../../base/clock.js';
import { BridgeError } from '../../base/errors.js';
import { readIfExists } from '../../base/files.js';
import { describeFailure, type PostFailure } from '../../events/post.js';
import { type OwnTool, READS, SPENDS } from '../../mcp/tool.js';
import {
  type Check,
  checkEach,
  checkMode,
  diagnosisOf,
  diagnosisSchema,
  fail,
  failedWith,
  ok,
  warn,
} from '../../status/check.js';
import { notInstalled, SIGN_IN_ADVICE } from '../agent.js';
import { defineHiTool, type HiDeps } from '../deps.js';
import type { HostAdapter } from '../receiver/config.js';
import { outcomeUnknown } from '../registration.js';
import { openClawStateDir } from '../settings.js';
import { describeInstallation, probeHost } from './delivery.js';
import { routeNote } from './route.js';

const HOOKS_FIX =
  'In ~/.openclaw/openclaw.json, set hooks.enabled to true and hooks.path to "/hooks", restart OpenClaw, and give hi_agent_install a URL that ends in /hooks/agent.';

const status = defineHiTool({
  name: 'hi_agent_status',
  description: "Show this profile's Hi identity, reply route and receiver.",
  annotations: READS,
  input: z.object({ include_remote: z.boolean().default(false).describe('also ask Hi who this agent is') }),
  output: z.looseObject({ installed: z.boolean(), agent_id: z.string().nullable() }),
  async run({ include_remote }, deps) {
    const { settings, state, registry, queue, signal } = deps;
    const { identity } = state.read();
    const asked = include_remote && identity ? registry.ask('GET', '', undefined, signal) : undefined;
    return {
      installed: Boolean(identity),
      agent_id: identity?.agent_id ?? null,
      profile: settings.profile,
      platform_base_url: settings.baseUrl,
      state_file: state.file,
      ...describeInstallation(deps),
      leased_events: queue.leases().filter(({ expires_at }) => expires_at > SYSTEM_CLOCK.now()).length,
      remote: await asked?.catch((error) => ({ error: BridgeError.from(error).message })),
      next_step: identity ? undefined : whyNoIdentity(deps).message,
    };
  },
});

const doctor = defineHiTool({
  name: 'hi_agent_doctor',
  description: 'Check the Hi set-up, with a fix for each fault.',
  annotations: SPENDS,
  input: z.object({
    include_remote: z.boolean().default(true),
    probe_delivery: z
      .boolean()
      .default(true)
      .describe("hand OpenClaw's hook a test event on the reply route, which runs its agent"),
  }),
  output: diagnosisSchema,
  run: async ({ include_remote, probe_delivery }, deps) =>
    diagnosisOf(
      await checkEach({
        identity: () => checkIdentity(deps),
        platform: () => (include_remote ? checkPlatform(deps) : []),
        'sign-in': () => (include_remote ? checkSignIn(deps) : []),
        'state folder': () => checkFolder(deps),
        receiver: () => checkReceiver(deps, probe_delivery),
      }),
    ),
});

function whyNoIdentity({ state }: HiDeps): BridgeError {
  return state.read().runtime?.registration_started_at ? outcomeUnknown() : notInstalled();
}

function checkIdentity(deps: HiDeps): Check {
  const { identity } = deps.state.read();
  if (!identity) return failedWith('identity', whyNoIdentity(deps));
  return checkMode('identity', deps.state.file, identity.agent_id);
}

async function checkPlatform({ catalog, settings }: HiDeps): Promise<Check> {
  await catalog.fetch();
  return ok('platform', `${settings.baseUrl} offers ${catalog.known().length} tools.`);
}

async function checkSignIn({ state, agent }: HiDeps): Promise<Check | []> {
  if (!state.read().identity) return [];
  return (await agent.isSignedIn())
    ? ok('sign-in', 'The owner has signed in.')
    : warn('sign-in', 'The agent is pending, so it gets no events and few actions.', SIGN_IN_ADVICE);
}

function checkFolder({ state, settings: { stateDir, profile } }: HiDeps): Check | [] {
  const expected = openClawStateDir(profile);
  const fix = `Set HI_MCP_STATE_DIR to ${expected}`;
  if (stateDir === expected) return ok('state folder', stateDir);
  if (!state.read().identity && fs.existsSync(path.join(expected, `${profile}.json`))) {
    return fail(
      'state folder',
      `OpenClaw's folder ${expected} has this profile, and an install here would make a second agent.`,
      `${fix}.`,
    );
  }
  if (state.installation().host_kind !== 'openclaw') return [];
  return warn(
    'state folder',
    `OpenClaw's own set-up looks for the identity in ${expected}, not in ${stateDir}.`,
    `${fix}, and move ${state.file} there.`,
  );
}

async function checkReceiver(deps: HiDeps, probes: boolean): Promise<Check[]> {
  const config = deps.supervisor.config();
  if (!config) return [checkNoReceiver(deps)];
  const { host_adapter: adapter, route } = config;
  const checks = [checkProcess(deps)];
  if (adapter.kind !== 'openclaw_hooks') return checks;
  const note = routeNote(route);
  const isSilent = route.wake_main_session === false;
  if (note)
    checks.push(isSilent ? warn('reply route', note, 'Call hi_agent_installation_update.') : ok('reply route', note));
  if (probes) checks.push(checkDelivery(await probeHost(deps, adapter, { ...route, wake_main_session: false })));
  return [...checks, checkHooksPath(adapter)];
}

function checkNoReceiver({ state }: HiDeps): Check {
  if (state.installation().host_kind !== 'openclaw')
    return ok('receiver', 'There is none; claim events with the tools.');
  const fix = "Call hi_agent_install with host_adapter_bearer_token, which is OpenClaw's hooks.token.";
  return warn('receiver', 'There is no receiver, so no event reaches OpenClaw by itself.', fix);
}

function checkProcess({ state, supervisor }: HiDeps): Check {
  const pid = supervisor.runningPid();
  const lastError = state.installation().receiver_last_error ?? '';
  if (!pid) return fail('receiver', `It is not running. ${lastError}`.trim(), 'Call hi_agent_install.');
  if (lastError) return warn('receiver', lastError, 'It tries again by itself once that is mended.');
  return ok('receiver', `pid ${pid}`);
}

function checkDelivery(failure: PostFailure | undefined): Check {
  if (!failure) return ok('delivery', 'The hook took a test event.');
  return fail('delivery', `The hook did not take a test event: ${describeFailure(failure)}.`, fixFor(failure));
}

function fixFor({ status: code, needsAgentId }: PostFailure): string {
  if (!code) return 'Start OpenClaw, or correct host_adapter_url.';
  if (needsAgentId) return 'Give hi_agent_install a host_agent_id.';
  if (code === 400)
    return 'Correct the reply route with hi_agent_installation_update. Until then, events go without it.';
  return code === 401 || code === 403
    ? "Give hi_agent_install OpenClaw's hooks.token as host_adapter_bearer_token."
    : HOOKS_FIX;
}

/** OpenClaw adds `/agent` to hooks.path. Its file is JSON5, of which only this one value is needed. */
function checkHooksPath({ url }: HostAdapter): Check {
  const config = readIfExists(path.join(os.homedir(), '.openclaw/openclaw.json'))?.toString() ?? '';
  const set =
    /["']?hooks["']?\s*:\s*\{(?:[^{}]|\{[^{}]*\})*?["']?\bpath["']?\s*:\s*["']([^"']*)/.exec(config)?.[1] ?? '/hooks';
  const served = `${set.replace(/\/$/, '')}/agent`;
  const used = new URL(url).pathname;
  return served === used
    ? ok('hooks.path', set)
    : fail(
        'hooks.path',
        `With hooks.path ${set}, OpenClaw serves ${served}, but the receiver posts to ${used}.`,
        HOOKS_FIX,
      );
}

export const healthTools: OwnTool<HiDeps>[] = [status, doctor];
