import fs from 'node:fs';
import path from 'node:path';
import { z } from 'zod';
import { adviseForProfile, DEFAULT_PROFILE, PROFILE_NAME, PROFILE_RULE } from '../base/advice.js';
import { BridgeError, hasCode, systemCode } from '../base/errors.js';
import { decodeText, readVersionedJson } from '../base/files.js';
import { parseJson } from '../base/json.js';
import { EFFORTS, type Effort } from '../base/models.js';
import { isLoopback } from '../base/urls.js';
import {
  accessKey,
  badVariables,
  dollarAmount,
  type Environment,
  filePath,
  proxyUrl,
  proxyVariables,
  readVariables,
  refuseRelativePath,
  wholeNumber,
} from '../base/variables.js';
import { configDirOf, configHomeOf, defaultCookiesFile, defaultPort, defaultStateDir } from './paths.js';

const TOOL_GROUPS = ['chat', 'runs', 'events', 'status', 'official', 'admin'] as const;
export type ToolGroup = (typeof TOOL_GROUPS)[number];

const HYPERAGENT = 'https://hyperagent.com';

function isAllowedBase(text: string): boolean {
  const url = URL.parse(text);
  if (!url || url.href !== `${url.origin}/`) return false;
  return url.origin === HYPERAGENT || (/^https?:$/.test(url.protocol) && isLoopback(url.hostname));
}

const schema = z.object({
  HYPERAGENT_PROFILE: z.string().regex(PROFILE_NAME, PROFILE_RULE).default(DEFAULT_PROFILE),
  HYPERAGENT_COOKIES_FILE: z
    .string()
    // The path is printed and logged, so the cookies themselves must not pass for one.
    .refine((text) => !/hyperagent_session\s*[=\t]/.test(text), "must be a file's path, not the cookies themselves")
    .pipe(filePath)
    .optional(),
  HYPERAGENT_STATE_DIR: filePath.optional(),
  HYPERAGENT_PROVIDER_PORT: wholeNumber(1, 65535).optional(),
  HYPERAGENT_PROVIDER_DEBUG: z.stringbool('must be 1 or 0').default(false),
  HYPERAGENT_API_KEY: accessKey.optional(),
  HYPERAGENT_THREAD_IDLE_SECONDS: wholeNumber(0, 2_592_000).default(3600),
  HYPERAGENT_RECOVERY_SECONDS: wholeNumber(0, 3600).default(600),
  HYPERAGENT_EFFORT: z.string().toLowerCase().pipe(z.enum(EFFORTS, 'must be low, medium, high or max')).default('max'),
  HYPERAGENT_DAILY_USD: dollarAmount.optional(),
  HYPERAGENT_DAILY_TURNS: wholeNumber(0, 1_000_000_000).optional(),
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
  HTTPS_PROXY: proxyUrl.optional(),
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
  recoverySeconds: number;
  effort: Effort;
  dailyCaps: { usd?: number; turns?: number };
  toolGroups: ToolGroup[];
  route: 'auto' | 'session' | 'official';
  baseUrl: string;
  httpsProxy: string | undefined;
  noProxy: string | undefined;
  extraCaFile: string | undefined;
  /** The values as they were given, for `install` to save. */
  given: SettingValues;
  /** What was wrong and was left at its default. Only `salvageSettings` lets that through. */
  fault: BridgeError | undefined;
  proxyFault: BridgeError | undefined;
}

const savedSchema = z.object({
  settings: z.record(z.string(), z.union([z.string(), z.number(), z.boolean()]).transform(String)),
});

export function savedSettingsFile(configDir: string): string {
  return path.join(configDir, 'settings.json');
}

/** From a damaged file it takes the pairs that can still be read, such as the port and the state folder. */
export function salvageSavedSettings(configDir: string): { saved: SettingValues; fileFault?: BridgeError } {
  const file = savedSettingsFile(configDir);
  try {
    const saved = readVersionedJson(file, savedSchema)?.settings ?? {};
    const stranger = Object.keys(saved).find((name) => !Object.hasOwn(schema.shape, name));
    if (!stranger) return { saved };
    const reason = `${file} names an unknown setting, ${stranger}.`;
    return { saved, fileFault: new BridgeError('bad_settings', reason, 'Correct or remove it.') };
  } catch (error) {
    if (!hasCode(error, 'bad_settings')) {
      const reason = `${file} cannot be read (${systemCode(error)}).`;
      return { saved: {}, fileFault: new BridgeError('bad_settings', reason, 'Mend it or delete it.') };
    }
    const pairs = decodeText(fs.readFileSync(file)).matchAll(/"(\w+)"\s*:\s*("(?:[^"\\\n]|\\.)*"|\d+)/g);
    return {
      saved: Object.fromEntries([...pairs].map(([, name, json = '']) => [name, String(parseJson(json) ?? '')])),
      fileFault: error,
    };
  }
}

/** The environment overrides what `install` saved. An empty value means the default. */
export function loadSettings(env: Environment): Settings {
  const settings = salvageSettings(env);
  if (settings.fault) throw settings.fault;
  return settings;
}

/** For the commands that stop or mend a set-up, which have to work while it is broken. */
export function salvageSettings(env: Environment): Settings {
  const profile = readVariables(schema, { HYPERAGENT_PROFILE: env.HYPERAGENT_PROFILE || undefined }).HYPERAGENT_PROFILE;
  adviseForProfile(profile);
  const configHome = configHomeOf(env);
  const configDir = configDirOf(configHome, profile);
  const { saved, fileFault } = salvageSavedSettings(configDir);
  const current: Environment = { ...env, ...proxyVariables(env) };
  const given: SettingValues = {};
  for (const name of Object.keys(schema.shape) as SettingName[]) {
    const value = (current[name] ?? saved[name])?.trim();
    if (value && name !== 'HYPERAGENT_PROFILE') given[name] = value;
  }
  const issues = schema.safeParse(given).error?.issues ?? [];
  const valueFault = issues.length
    ? badVariables(issues, (name) => (current[name] ? '' : ` in ${savedSettingsFile(configDir)}`))
    : undefined;
  const isBad = (name: string): boolean => issues.some(({ path }) => path[0] === name);
  const values = schema.parse(Object.fromEntries(Object.entries(given).filter(([name]) => !isBad(name))));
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
    recoverySeconds: values.HYPERAGENT_RECOVERY_SECONDS,
    effort: values.HYPERAGENT_EFFORT,
    dailyCaps: { usd: values.HYPERAGENT_DAILY_USD, turns: values.HYPERAGENT_DAILY_TURNS },
    toolGroups: values.HYPERAGENT_MCP_TOOLS,
    route: values.HYPERAGENT_ROUTE,
    baseUrl: values.HYPERAGENT_BASE_URL,
    httpsProxy: values.HTTPS_PROXY,
    noProxy: values.NO_PROXY,
    extraCaFile: values.NODE_EXTRA_CA_CERTS,
    given,
    fault: fileFault ?? valueFault,
    proxyFault: fileFault ?? (isBad('HTTPS_PROXY') || isBad('HYPERAGENT_BASE_URL') ? valueFault : undefined),
  };
}

export function refuseRelativePaths({ given }: Settings): void {
  for (const name of ['HYPERAGENT_COOKIES_FILE', 'HYPERAGENT_STATE_DIR'] as const)
    refuseRelativePath(name, given[name]);
}
