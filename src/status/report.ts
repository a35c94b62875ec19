import { z } from 'zod';
import { endpointViewSchema } from '../events/endpoints.js';
import { checkSchema, type Diagnosis } from './check.js';

const budgetSchema = z.object({
  today: z.object({
    turns: z.int(),
    cost_usd: z.number().describe('as reported'),
    turns_without_cost: z.int(),
    assumed_usd: z.number().describe('for the turns with no cost yet'),
    counted_usd: z.number().describe('the sum of both, which a cap counts'),
  }),
  caps: z.array(z.object({ unit: z.enum(['usd', 'turns']), limit: z.number(), source: z.string() })),
  note: z.string().nullable(),
});
export type BudgetStatus = z.output<typeof budgetSchema>;

const turnSchema = z.object({
  started_at: z.string(),
  seconds: z.number().nullable(),
  model: z.string(),
  client: z.string(),
  kind: z.string(),
});

export const statusSchema = z.object({
  profile: z.string(),
  running: z.boolean(),
  pid: z.int().nullable(),
  version: z.string().describe('of the running service, else of the package'),
  needs_restart: z.boolean(),
  manager: z.string().nullable(),
  port: z.int(),
  cookies_file: z.string(),
  session: z.enum(['valid', 'expired', 'missing', 'unreadable', 'unknown']),
  signed_in: z.boolean(),
  route: z.enum(['session', 'official']),
  faults: z.array(checkSchema).describe('empty if all is well'),
  settings_fault: z.string().nullable(),
  store_fault: z.string().nullable(),
  turns_under_way: z.array(turnSchema),
  budget: budgetSchema.nullable(),
  credit_usd: z.number().nullable(),
  threads_left: z.int().describe('made on the sign-in route, and waiting for cookies to delete them'),
  running_runs: z.int(),
  unacknowledged_events: z.int(),
  endpoints: z.array(endpointViewSchema.pick({ name: true, pending: true, given_up: true, last_error: true })),
});
export type Status = z.output<typeof statusSchema>;

/** The commands' own code, handed in, so that this layer knows nothing of systemd or launchd. */
export interface Control {
  status(): Promise<Status>;
  doctor(): Promise<Diagnosis>;
  install(options: {
    port?: number;
    clients: Record<string, boolean | undefined>;
    dryRun: boolean;
  }): Promise<{ complete: boolean; report: string }>;
}
