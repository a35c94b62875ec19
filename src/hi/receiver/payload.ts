import type { JsonObject } from '../../base/json.js';
import { hookPayload, responsesPayload } from '../../events/openclaw.js';
import type { Payload } from '../../events/post.js';
import type { Lease, ReplyRoute } from '../state.js';
import type { HostAdapter } from './config.js';

/** Channels that only display a chat. OpenClaw can't deliver a message to them. */
const DISPLAY_ONLY = /^(?:webchat|web|tui|cli|last)$/i;

export function isDeliverable({ channel, to }: ReplyRoute): boolean {
  return Boolean(channel && to) && !DISPLAY_ONLY.test(channel ?? '');
}

/** The routes to try in turn if the host refuses one: as given, then without the session key, then without the channel. */
export function fallbackRoutes(route: ReplyRoute): ReplyRoute[] {
  const sendsKey = Boolean(route.send_session_key && route.session_key);
  const keyless = { ...route, send_session_key: false };
  return [route, ...(sendsKey ? [keyless] : []), ...(isDeliverable(route) ? [{ ...keyless, channel: undefined }] : [])];
}

/** `route` is the one that the user set. A route inside the event comes from a stranger, and is ignored. */
export function eventPayload(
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
    truncationNote: 'Its payload is cut short; the tool whose name ends in hi_agent_event_fetch may have all of it.',
  };
  if (kind === 'openresponses')
    return responsesPayload(token, key, quoted, route.agent_id ? `openclaw/${route.agent_id}` : 'openclaw');
  // OpenClaw starts the named session afresh, which wipes the chat that the user sees.
  const sessionKey = route.send_session_key ? route.session_key : undefined;
  const fields = { name: 'Hi', wakeMode: 'now', ...deliveryFields(route), agentId: route.agent_id, sessionKey };
  return hookPayload(token, key, quoted, fields, true);
}

/** With none of these, OpenClaw tells the main session of the result. */
function deliveryFields(route: ReplyRoute): JsonObject {
  if (isDeliverable(route)) return { deliver: true, channel: route.channel, to: route.to, accountId: route.account_id };
  return route.wake_main_session === false ? { deliver: false, channel: 'last' } : {};
}
