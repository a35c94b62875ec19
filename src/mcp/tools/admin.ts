import { z } from 'zod';
import { endpointEditSchema, endpointViewSchema } from '../../events/endpoints.js';
import { DESTROYS, READS, SPENDS } from '../tool.js';
import { defineTool, type HyperagentTool } from './define.js';

const named = z.object({ name: z.string().max(200) });

const install = defineTool({
  name: 'hyperagent_install',
  description: "Install or update the user service and OpenCode's entries.",
  annotations: DESTROYS,
  input: z.object({
    port: z.int().min(1).max(65535).optional(),
    opencode: z.boolean().optional(),
    dry_run: z.boolean().default(false),
  }),
  output: z.object({ complete: z.boolean(), report: z.string() }),
  run: ({ port, opencode, dry_run }, { control }) => control.install({ port, clients: { opencode }, dryRun: dry_run }),
});

const reset = defineTool({
  name: 'hyperagent_reset',
  description: "Delete this profile's runs, events and endpoints.",
  annotations: DESTROYS,
  input: z.object({ confirm: z.literal(true) }),
  output: z.object({ runs: z.int(), events: z.int(), endpoints: z.int() }),
  run: (_args, { scheduler }) => scheduler.reset(),
});

const list = defineTool({
  name: 'hyperagent_endpoints_list',
  description: 'List the endpoints that events are pushed to.',
  annotations: READS,
  input: z.object({}),
  output: z.object({ endpoints: z.array(endpointViewSchema) }),
  run: (_args, { endpoints }) => ({ endpoints: endpoints.list() }),
});

const upsert = defineTool({
  name: 'hyperagent_endpoints_upsert',
  description: 'Add or edit an endpoint. Answers will be sent there.',
  annotations: { ...DESTROYS, openWorldHint: true },
  input: endpointEditSchema,
  output: endpointViewSchema,
  run: (edit, { endpoints }) => endpoints.upsert(edit),
});

const remove = defineTool({
  name: 'hyperagent_endpoints_remove',
  description: 'Remove an endpoint and what is pending for it.',
  annotations: DESTROYS,
  input: named,
  output: z.object({ name: z.string(), removed: z.boolean() }),
  async run({ name }, { endpoints }) {
    await endpoints.remove(name);
    return { name, removed: true };
  },
});

const test = defineTool({
  name: 'hyperagent_test_delivery',
  description: 'Send a test event to an endpoint.',
  annotations: SPENDS,
  input: named,
  output: z.object({ event_id: z.string(), delivered: z.boolean(), error: z.string().nullable() }),
  async run({ name }, { delivery }) {
    const { eventId, error } = await delivery.test(name);
    return { event_id: eventId, delivered: !error, error: error ?? null };
  },
});

export const adminTools: HyperagentTool[] = [install, reset, list, upsert, remove, test];
