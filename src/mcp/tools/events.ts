import { z } from 'zod';
import { SECOND } from '../../base/time.js';
import { eventSummarySchema } from '../../events/events.js';
import { CHANGES, READS } from '../tool.js';
import { defineTool, type HyperagentTool } from './define.js';
import { pageOf, pageOutput } from './paging.js';
import { waitSeconds } from './runs.js';

const id = z.string().max(200);

const claimInput = z.object({
  limit: z.int().min(1).max(1000).default(20),
  lease_seconds: z.int().min(1).max(3600).default(300),
});
const claimOutput = z.object({ lease_id: z.string().nullable(), events: z.array(eventSummarySchema) });

const claim = defineTool({
  name: 'hyperagent_events_claim',
  description: 'Lease the oldest events, such as finished runs. They come back unless acknowledged.',
  annotations: CHANGES,
  input: claimInput,
  output: claimOutput,
  run: ({ limit, lease_seconds }, { events, signal }) => events.claim(limit, lease_seconds, 0, signal),
});

const wait = defineTool({
  name: 'hyperagent_events_wait',
  description: 'Like the events_claim tool, but waits for an event.',
  annotations: CHANGES,
  input: claimInput.extend({ wait_seconds: waitSeconds.default(30) }),
  output: claimOutput,
  run: ({ limit, lease_seconds, wait_seconds }, { events, signal }) =>
    events.claim(limit, lease_seconds, wait_seconds * SECOND, signal),
});

const fetch = defineTool({
  name: 'hyperagent_event_fetch',
  description: "Get a whole event, with its run's response.",
  annotations: READS,
  input: z.object({ event_id: id }),
  output: eventSummarySchema.extend({
    error: z.string().nullish(),
    end_confirmed: z.boolean().optional(),
    ...pageOutput,
    response: z.string().optional(),
  }),
  run({ event_id }, { runs }) {
    const event = runs.fullEvent(event_id);
    return event.response === undefined ? event : { ...event, ...pageOf(event.response) };
  },
});

const ack = defineTool({
  name: 'hyperagent_events_ack',
  description: "End a lease's events, or just those named.",
  annotations: { ...CHANGES, idempotentHint: true },
  input: z.object({ lease_id: id, event_ids: z.array(id).max(1000).optional() }),
  output: z.object({ acknowledged: z.array(z.string()) }),
  run: async ({ lease_id, event_ids }, { events }) => ({ acknowledged: await events.acknowledge(lease_id, event_ids) }),
});

export const eventTools: HyperagentTool[] = [claim, wait, fetch, ack];
