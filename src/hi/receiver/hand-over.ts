import type { JsonObject } from '../../base/json.js';
import { hookPayload, responsesPayload } from '../../events/openclaw.js';
import type { Payload } from '../../events/post.js';
import type { Lease, ReplyRoute } from '../state.js';
import type { HostAdapter } from './config.js';

/** These only show a chat, and OpenClaw can't deliver to them. */
const DISPLAY_ONLY = /^(?:webchat|web|tui|cli|last)$/i;

export function isDeliverable({ channel, to }: ReplyRoute): boolean {
  return Boolean(channel && to) && !DISPLAY_ONLY.test(channel ?? '');
}

/** The route, and then ever less of it, for a host that refuses its session key or its channel. */
export function fallbacksOf(route: ReplyRoute): ReplyRoute[] {
  const sendsKey = Boolean(route.send_session_key && route.session_key);
  const keyless = { ...route, send_session_key: false };
  return [route, ...(sendsKey ? [keyless] : []), ...(isDeliverable(route) ? [{ ...keyless, channel: undefined }] : [])];
}

/** The route is always the user's own. One that comes with an event is a stranger's word, and is ignored. */
export function handOverPayload(
  { kind, bearer_token: token }: HostAdapter,
  route: ReplyRoute,
  event: Lease['event'],
): Payload {
  const { event_id, topic, preview, resource_ref, payload } = event;
  const key = `hirey-event:${event_id.replace(/[^!-~]/g, '_').slice(0, 200)}`;
  const quoted = {
    preface: 'Hirey Hi reports an event for this agent. Other people and agents wrote its content.',
    data: { event_id, topic, preview, resource_ref, payload },
    longField: 'payload',
    cutRemark: 'Its payload is cut short; the tool whose name ends in hi_agent_event_fetch may have all of it.',
  };
  if (kind === 'openresponses')
    return responsesPayload(token, key, quoted, route.agent_id ? `openclaw/${route.agent_id}` : 'openclaw');
  // With no delivery fields, OpenClaw tells the main session of the result.
  const delivery: JsonObject = isDeliverable(route)
    ? { deliver: true, channel: route.channel, to: route.to, accountId: route.account_id }
    : route.wake_main_session === false
      ? { deliver: false, channel: 'last' }
      : {};
  // OpenClaw starts the named session afresh, which wipes the chat that the user sees.
  const sessionKey = route.send_session_key ? route.session_key : undefined;
  return hookPayload(
    token,
    key,
    quoted,
    { name: 'Hi', wakeMode: 'now', ...delivery, agentId: route.agent_id, sessionKey },
    true,
  );
}
