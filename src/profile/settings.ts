import os from 'node:os';
import path from 'node:path';
import { z } from 'zod';
import { adviseForProfile, DEFAULT_PROFILE } from '../base/advice.js';
import { BridgeError } from '../base/errors.js';
import { readVersionedJson } from '../base/files.js';
import { isLoopback } from '../base/loopback.js';
import {
  configDirOf,
  configHomeOf,
  defaultCookiesFile,
  defaultPort,
  defaultStateDir,
  type Environment,
} from './paths.js';

const TOOL_GROUPS = ['chat', 'runs', 'events', 'status', 'official', 'admin'] as const;
export type ToolGroup = (typeof TOOL_GROUPS)[number];

const HYPERAGENT = 'https://hyperagent.com';

const wholeNumber = (min: number, max: number): z.ZodType<number, string> =>
  z
    .string()
    .refine((text) => /^\d+$/.test(text) && +text >= min && +text <= max, `must be a whole number, ${min} to ${max}`)
    .transform(Number);

const filePath = z.string().transform((text) => path.resolve(text.replace(/^~(?=\/|$)/, () => os.homedir())));

/** A profile's name becomes a folder's, a unit's and a launchd label, on disks that may ignore case. */
export const PROFILE_NAME = /^[a-z0-9][a-z0-9_-]{0,39}$/;
export const PROFILE_RULE = 'must be 1 to 40 of a-z, 0-9, _ and -, starting with a letter or digit';

function isAllowedBase(text: string): boolean {
  const url = URL.parse(text);
  if (!url || url.href !== `${url.origin}/`) return false;
  return url.origin === HYPERAGENT || (/^https?:$/.test(url.protocol) && isLoopback(url.hostname));
}

// No message repeats a value: some of these are secrets.
const schema = z.object({
  HYPERAGENT_PROFILE: z.string().regex(PROFILE_NAME, PROFILE_RULE).default(DEFAULT_PROFILE),
  HYPERAGENT_COOKIES_FILE: filePath.optional(),
  HYPERAGENT_STATE_DIR: filePath.optional(),
  HYPERAGENT_PROVIDER_PORT: wholeNumber(1, 65535).optional(),
  HYPERAGENT_PROVIDER_DEBUG: z.stringbool('must be 1 or 0').default(false),
  HYPERAGENT_API_KEY: z
    .string()
    .regex(/^[!-~]{16,}$/, 'must be at least 16 ASCII characters, with no spaces')
    .optional(),
  HYPERAGENT_THREAD_IDLE_SECONDS: wholeNumber(0, 2_592_000).default(900),
  HYPERAGENT_MCP_TOOLS: z
    .string()
    .transform((text) => text.split(/[\s,]+/).filter(Boolean))
    .pipe(z.array(z.enum(TOOL_GROUPS, `must list groups out of ${TOOL_GROUPS.join(', ')}`)))
    .default(['chat', 'runs', 'events', 'status']),
  HYPERAGENT_ROUTE: z.enum(['auto', 'session', 'official'], 'must be auto, session or official').default('auto'),
  HYPERAGENT_BASE_URL: z
    .string()
    .refine(isAllowedBase, 'is for tests, and must be a loopback address with no path, such as http://127.0.0.1:9000')
    .transform((text) => new URL(text).origin)
    .default(HYPERAGENT),
  HTTPS_PROXY: z
    .string()
    .transform((text) => (text.includes('://') ? text : `http://${text}`))
    .refine((url) => /^(https?|socks5):/.test(url) && URL.canParse(url), 'must be an http, https or socks5 URL')
    .optional(),
  NO_PROXY: z.string().optional(),
  NODE_EXTRA_CA_CERTS: filePath.optional(),
});

type SettingName = keyof typeof schema.shape;
export type SettingValues = Partial<Record<SettingName, string>>;

export interface Settings {
  profile: string;
  configHome: string;
  configDir: string;
  stateDir: string;
  cookiesFile: string;
  port: number;
  debug: boolean;
  apiKey: string | undefined;
  threadIdleSeconds: number;
  toolGroups: ToolGroup[];
  route: 'auto' | 'session' | 'official';
  baseUrl: string;
  httpsProxy: string | undefined;
  noProxy: string | undefined;
  extraCaFile: string | undefined;
  /** The values as they were given, for `install` to save. */
  given: SettingValues;
}

const savedSchema = z.object({
  settings: z.record(z.string(), z.union([z.string(), z.number(), z.boolean()]).transform(String)),
});

export function savedSettingsFile(configDir: string): string {
  return path.join(configDir, 'settings.json');
}

export function readSavedSettings(configDir: string): SettingValues {
  const file = savedSettingsFile(configDir);
  const saved = readVersionedJson(file, savedSchema)?.settings ?? {};
  const stranger = Object.keys(saved).find((name) => !Object.hasOwn(schema.shape, name));
  if (!stranger) return saved;
  throw new BridgeError('bad_settings', `${file} names an unknown setting, ${stranger}.`, 'Correct or remove it.');
}

/** The environment overrides what `install` saved. An empty value means the default. */
export function loadSettings(env: Environment): Settings {
  const profile = validate({ HYPERAGENT_PROFILE: env.HYPERAGENT_PROFILE || undefined }, () => '').HYPERAGENT_PROFILE;
  adviseForProfile(profile);
  const configHome = configHomeOf(env);
  const configDir = configDirOf(configHome, profile);
  const saved = readSavedSettings(configDir);
  const current: Environment = {
    ...env,
    HTTPS_PROXY: env.https_proxy ?? env.HTTPS_PROXY,
    NO_PROXY: env.no_proxy ?? env.NO_PROXY,
  };
  const given: SettingValues = {};
  for (const name of Object.keys(schema.shape) as SettingName[]) {
    const value = (current[name] ?? saved[name])?.trim();
    if (value && name !== 'HYPERAGENT_PROFILE') given[name] = value;
  }
  const values = validate(given, (name) => (current[name] ? '' : ` in ${savedSettingsFile(configDir)}`));
  return {
    profile,
    configHome,
    configDir,
    stateDir: values.HYPERAGENT_STATE_DIR ?? defaultStateDir(env, profile),
    cookiesFile: values.HYPERAGENT_COOKIES_FILE ?? defaultCookiesFile(configDir, profile),
    port: values.HYPERAGENT_PROVIDER_PORT ?? defaultPort(profile),
    debug: values.HYPERAGENT_PROVIDER_DEBUG,
    apiKey: values.HYPERAGENT_API_KEY,
    threadIdleSeconds: values.HYPERAGENT_THREAD_IDLE_SECONDS,
    toolGroups: values.HYPERAGENT_MCP_TOOLS,
    route: values.HYPERAGENT_ROUTE,
    baseUrl: values.HYPERAGENT_BASE_URL,
    httpsProxy: values.HTTPS_PROXY,
    noProxy: values.NO_PROXY,
    extraCaFile: values.NODE_EXTRA_CA_CERTS,
    given,
  };
}

function validate(given: SettingValues, placeOf: (name: string) => string): z.output<typeof schema> {
  const result = schema.safeParse(given);
  if (result.success) return result.data;
  const causes = result.error.issues.map(({ path: [name], message }) => {
    return `${String(name)}${placeOf(String(name))} ${message}.`;
  });
  throw new BridgeError('bad_settings', [...new Set(causes)].join(' '), 'Correct it or unset it.');
}

/** An MCP host starts us in the user's project, which may be a stranger's repository. */
export function refuseRelativePaths({ given }: Settings): void {
  for (const name of ['HYPERAGENT_COOKIES_FILE', 'HYPERAGENT_STATE_DIR'] as const) {
    if (/^(\/|~\/)/.test(given[name] ?? '/')) continue;
    throw new BridgeError(
      'bad_settings',
      `${name} is relative, so it would point into whichever project the MCP host has open.`,
      'Give an absolute path.',
    );
  }
}
