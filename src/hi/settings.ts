import os from 'node:os';
import path from 'node:path';
import { z } from 'zod';
import type { NetworkSettings } from '../base/network.js';
import { isLoopback, isSafeUrl } from '../base/urls.js';
import {
  accessKey,
  bearerToken,
  type Environment,
  filePath,
  proxyUrl,
  proxyVariables,
  readVariables,
  refuseRelativePath,
  wholeNumber,
} from '../base/variables.js';

export const adapterUrl = z
  .string()
  .max(2000)
  .refine(
    (url) => isSafeUrl(url) && isLoopback(new URL(url).hostname),
    'must be on loopback, such as http://127.0.0.1:18789/hooks/agent',
  );

const schema = z.object({
  HI_PLATFORM_BASE_URL: z
    .string('is required, such as https://hi.hirey.ai')
    .refine((url) => isSafeUrl(url) && !/[?#]/.test(url), 'must be https, or http to loopback, with no user or query')
    .transform((url) => new URL(url).href.replace(/\/+$/, '')),
  HI_MCP_TRANSPORT: z
    .string()
    .toLowerCase()
    .pipe(z.enum(['http', 'stdio'], 'must be http or stdio'))
    .default('http'),
  HI_MCP_HOST: z.string().default('127.0.0.1'),
  HI_MCP_PORT: wholeNumber(1, 65535).default(8788),
  HI_MCP_PROFILE: z
    .string()
    .regex(/^\w[\w.-]{0,63}$/, 'must be 1 to 64 letters, digits, dots, dashes or underscores')
    .default('default'),
  HI_MCP_STATE_DIR: filePath.optional(),
  HI_MCP_API_KEY: accessKey.optional(),
  HI_AGENT_TYPE: z.string().optional(),
  HI_HOST_ADAPTER_TOKEN: bearerToken.optional(),
  HI_HOST_ADAPTER_URL: adapterUrl.optional(),
  HTTPS_PROXY: proxyUrl.optional(),
  NO_PROXY: z.string().optional(),
});

export interface HiSettings extends NetworkSettings {
  transport: 'http' | 'stdio';
  host: string;
  port: number;
  profile: string;
  stateDir: string;
  apiKey: string | undefined;
  agentType: string | undefined;
  adapterToken: string | undefined;
  /** The one address that `adapterToken` is for. By default that is OpenClaw's usual one. */
  adapterUrl: string | undefined;
}

/** An empty value means the default. */
export function loadHiSettings(env: Environment): HiSettings {
  const given = Object.entries({ ...env, ...proxyVariables(env) }).map(([name, value]) => [
    name,
    value?.trim() || undefined,
  ]);
  const values = readVariables(schema, Object.fromEntries(given));
  if (values.HI_MCP_TRANSPORT === 'stdio') refuseRelativePath('HI_MCP_STATE_DIR', env.HI_MCP_STATE_DIR);
  return {
    baseUrl: values.HI_PLATFORM_BASE_URL,
    transport: values.HI_MCP_TRANSPORT,
    host: values.HI_MCP_HOST,
    port: values.HI_MCP_PORT,
    profile: values.HI_MCP_PROFILE,
    stateDir: values.HI_MCP_STATE_DIR ?? path.join(os.homedir(), '.hirey/hi-mcp', values.HI_MCP_PROFILE),
    apiKey: values.HI_MCP_API_KEY,
    agentType: values.HI_AGENT_TYPE,
    adapterToken: values.HI_HOST_ADAPTER_TOKEN,
    adapterUrl: values.HI_HOST_ADAPTER_URL,
    httpsProxy: values.HTTPS_PROXY,
    noProxy: values.NO_PROXY,
  };
}

/** Where OpenClaw's own set-up keeps a profile. */
export function openClawStateDir(profile: string): string {
  return path.join(os.homedir(), '.openclaw/hi-mcp', profile);
}
