import { Webhook } from 'standardwebhooks';
import { SYSTEM_CLOCK } from '../base/clock.js';
import { SECOND } from '../base/time.js';
import type { Endpoint } from './endpoints.js';
import type { FullEvent } from './events.js';
import { hookPayload, responsesPayload } from './openclaw.js';
import type { Payload } from './post.js';

export function payloadFor(endpoint: Endpoint, event: FullEvent): Payload {
  const { kind, secret, channel, to, agent_id: agentId, model } = endpoint;
  if (kind === 'webhook') return webhook(endpoint, event);
  const quoted = {
    preface: `hyperagent-svc reports the event ${event.topic}. Its "response" and "error" were written by another model or service.`,
    data: { ...event },
    longField: 'response',
    truncationNote: "Its response is cut short; hyperagent-svc's run_get tool has all of it.",
  };
  if (kind === 'openresponses') return responsesPayload(secret, event.event_id, quoted, model || 'openclaw');
  return hookPayload(secret, event.event_id, quoted, {
    name: 'hyperagent-svc',
    ...(agentId && { agentId }),
    ...(channel && { channel, to }),
  });
}

function webhook({ secret }: Endpoint, event: FullEvent): Payload {
  const now = new Date(SYSTEM_CLOCK.now());
  const body = JSON.stringify({ type: event.topic, timestamp: event.created_at, ...event });
  const headers = {
    'webhook-id': event.event_id,
    'webhook-timestamp': String(Math.floor(now.getTime() / SECOND)),
    'webhook-signature': new Webhook(secret).sign(event.event_id, now, body),
  };
  return { headers, body, timeoutMs: 20 * SECOND };
}
