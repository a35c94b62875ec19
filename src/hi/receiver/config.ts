import { z } from 'zod';
import { adapterUrl } from '../settings.js';
import { routeSchema } from '../state.js';

export const ADAPTER_KINDS = ['openclaw_hooks', 'openresponses'] as const;

export const DEFAULT_URL: Record<(typeof ADAPTER_KINDS)[number], string> = {
  openclaw_hooks: 'http://127.0.0.1:18789/hooks/agent',
  openresponses: 'http://127.0.0.1:18789/v1/responses',
};

/** The receiver's configuration file. It holds the host's token. */
export const configSchema = z.object({
  identity_source: z.object({ kind: z.literal('hi_mcp_profile'), profile: z.string(), state_dir: z.string() }),
  platform_base_url: z.string(),
  host_adapter: z.object({ kind: z.enum(ADAPTER_KINDS), url: adapterUrl, bearer_token: z.string() }),
  route: routeSchema,
});

export type ReceiverConfig = z.output<typeof configSchema>;
export type HostAdapter = ReceiverConfig['host_adapter'];
