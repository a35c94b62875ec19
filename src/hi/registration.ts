import { z } from 'zod';
import { SYSTEM_CLOCK } from '../base/clock.js';
import { BridgeError } from '../base/errors.js';
import { parseJson } from '../base/json.js';
import { RUNNING } from '../base/package-info.js';
import { rememberSecret } from '../base/secrets.js';
import { isOk, type Platform, refusalOf, wasRejected } from './platform.js';
import type { HiSettings } from './settings.js';
import type { Identity, StateFile } from './state.js';

const registeredSchema = z.object({ api_key: z.string().startsWith('hi_ak_'), agent_id: z.string().min(1) });
const keySchema = z.object({ id: z.string().min(1), secret: z.string().min(1) });

export function outcomeUnknown(cause = 'An earlier registration got no clear reply.'): BridgeError {
  return new BridgeError(
    'outcome_unknown',
    `${cause} Hi may have made an agent, so it is not tried again.`,
    'To register anew all the same, call hi_agent_reset and then hi_agent_install.',
  );
}

/**
 * Returns the profile's agent. A new one is registered only if no earlier attempt can have made one. Call it under the
 * install lock.
 */
export async function register(
  { platform, state, settings }: { platform: Platform; state: StateFile; settings: HiSettings },
  { displayName, isOpenClaw }: { displayName: string | undefined; isOpenClaw: boolean },
): Promise<{ agentId: string; isNew: boolean }> {
  const known = state.read();
  if (known.identity) return { agentId: known.identity.agent_id, isNew: false };
  if (known.runtime?.registration_started_at) throw outcomeUnknown();
  const { token } = await platform.addresses();
  const saveProgress = (startedAt: string | undefined, identity?: Identity): Promise<void> =>
    state.update((runtime, whole) => {
      runtime.registration_started_at = startedAt;
      whole.identity = identity;
    });
  const body = {
    agent_type: settings.agentType ?? (isOpenClaw ? 'openclaw' : 'hyperagent-svc'),
    display_name: displayName ?? (isOpenClaw ? 'OpenClaw Hi Agent' : 'Hi Agent'),
    client_version: RUNNING.version,
  };

  await saveProgress(new Date(SYSTEM_CLOCK.now()).toISOString());
  // The call can't be aborted, since its reply holds the only copy of the secret.
  const reply = await platform
    .send({ method: 'POST', url: `${platform.baseUrl}/v1/agents/api-keys`, body })
    .catch(async (error: BridgeError) => {
      if (error.code === 'outcome_unknown') throw outcomeUnknown(error.reason);
      await saveProgress(undefined);
      throw error;
    });
  if (wasRejected(reply)) {
    await saveProgress(undefined);
    throw refusalOf(
      reply,
      'the registration',
      'No agent was made. If Hi does not admit this kind of agent, set HI_AGENT_TYPE.',
    );
  }
  const registered = isOk(reply) ? registeredSchema.safeParse(reply.json).data : undefined;
  const key = keySchema.safeParse(
    parseJson(Buffer.from(registered?.api_key.slice(6) ?? '', 'base64url').toString()),
  ).data;
  if (!registered || !key) throw outcomeUnknown(`Hi's reply to the registration (HTTP ${reply.status}) holds no key.`);
  rememberSecret(key.secret);
  const { agent_id } = registered;
  await saveProgress(undefined, {
    agent_id,
    client_id: key.id,
    client_secret: key.secret,
    token_url: token,
    platform_base_url: platform.baseUrl,
  });
  return { agentId: agent_id, isNew: true };
}
