import os from 'node:os';
import path from 'node:path';
import { DEFAULT_PROFILE } from '../src/base/advice.js';
import { BridgeError } from '../src/base/errors.js';
import { linkChain, versionedJson } from '../src/base/files.js';
import { updatedJson } from '../src/base/json-update.js';
import type { Log } from '../src/base/log.js';
import type { Environment } from '../src/base/variables.js';
import { Bridge } from '../src/bridge.js';
import { loadSetUps } from '../src/clients/index.js';
import { cookieSource, readCookieBytes } from '../src/hyperagent/cookies/cookie-file.js';
import { CookieJar } from '../src/hyperagent/cookies/cookie-jar.js';
import { otherProfiles } from '../src/profile/paths.js';
import {
  loadSettings,
  type Settings,
  type SettingValues,
  salvageSavedSettings,
  salvageSettings,
  savedSettingsFile,
} from '../src/profile/settings.js';
import { type InstallRecord, isSkipped, readInstallRecord } from '../src/set-up/install-record.js';
import { programOf, refuseVanishingPaths } from '../src/set-up/program.js';
import type { Installer, SetUp } from '../src/set-up/set-up.js';
import { isPortFree, probeHealth } from './health/probe.js';
import { managerNamed, systemManager } from './managers/choose.js';
import type { Manager } from './managers/manager.js';

export interface InstallOptions {
  /** The environment, with the flags laid over it. */
  env: Environment;
  manager?: 'systemd' | 'launchd';
  /** By name, whether to write a client's entries. For one that is left out, the last install's choice holds. */
  clients: Record<string, unknown>;
  dryRun: boolean;
  /** Restarts the service without waiting for its turns. */
  now?: boolean;
  /** Undoes an install that is under way. */
  signal?: AbortSignal;
}

export interface PlannedFile {
  file: string;
  text: string;
  mode: number;
  /** The text without its secrets. */
  shown: string;
}

export interface Plan {
  bridge: Bridge;
  /** The profile as it is installed now. */
  before: Bridge;
  manager: Manager;
  earlier: InstallRecord | undefined;
  record: InstallRecord;
  /** What the service reads: a change in any of these needs a restart. */
  serviceFiles: PlannedFile[];
  /** The set-ups whose entries are written. */
  setUps: (SetUp & { installer: Installer })[];
  /** What the user is told first. */
  remarks: string[];
  /** The cookies are among `serviceFiles`. */
  bringsCookies: boolean;
}

/** Works out what an install would do. It writes nothing. */
export async function planInstall({ env, manager: wanted, clients, dryRun }: InstallOptions, log: Log): Promise<Plan> {
  let bridge = await withOwnPort(new Bridge(loadSettings(env), log));
  const given = bridge.settings;
  const program = programOf(given);
  refuseVanishingPaths(program);
  refuseSharedState(given);

  const earlier = readInstallRecord(given);
  const name = wanted ?? (earlier?.manager === 'background' ? undefined : earlier?.manager);
  const manager = name ? managerNamed(name, bridge) : await systemManager(bridge);
  if (!dryRun && !(await manager.isAvailable())) {
    const nextStep = wanted ? 'Leave out --manager.' : 'Run this in a login session, not under su.';
    throw new BridgeError('command_failed', `${manager.name} cannot be reached for this user.`, nextStep);
  }

  const cookies = manager.name === 'launchd' ? copyOfGuardedCookies(given) : undefined;
  if (cookies) bridge = new Bridge({ ...given, cookiesFile: cookies.file }, log);
  const { settings } = bridge;
  const values = valuesToSave(settings);
  const hidden = { ...values };
  for (const secret of ['HYPERAGENT_API_KEY', 'HTTPS_PROXY'] as const) if (hidden[secret]) hidden[secret] = '[hidden]';
  const savedFile = savedSettingsFile(settings.configDir);
  const saved = { file: savedFile, text: updatedJson(savedFile, { settings: values }), mode: 0o600 };
  const unit = manager.definition ? [{ ...manager.definition, mode: 0o644, shown: manager.definition.text }] : [];
  const installable = [...(await loadSetUps())].flatMap(([client, { installer, ...setUp }]) =>
    installer ? { ...setUp, installer, client } : [],
  );
  const skipped = installable
    .map(({ client }) => client)
    .filter((client) => !(clients[client] ?? !isSkipped(earlier, client)));
  const setUps = installable.filter(({ client }) => !skipped.includes(client));
  const remarks = [
    ...skipped
      .filter((client) => clients[client] === undefined)
      .map((client) => `As before, ${client}'s file is left alone. --${client} adds our entries to it.`),
    ...(cookies
      ? [`macOS's privacy rules keep a launch agent from reading ${given.cookiesFile}, so the service gets a copy.`]
      : []),
  ];
  const savedOnly = { HYPERAGENT_PROFILE: settings.profile, XDG_CONFIG_HOME: settings.configHome };
  return {
    bridge,
    before: earlier ? new Bridge(salvageSettings(savedOnly), log) : bridge,
    manager,
    earlier,
    record: { ...earlier, manager: manager.name, programs: [program.node, program.cli], skipped },
    serviceFiles: [{ ...saved, shown: versionedJson({ settings: hidden }) }, ...unit, ...(cookies ? [cookies] : [])],
    setUps,
    remarks,
    bringsCookies: cookies !== undefined,
  };
}

/** The terminal may read these folders, and a launch agent may not. */
function copyOfGuardedCookies(settings: Settings): PlannedFile | undefined {
  const isGuarded = (file: string): boolean =>
    /^(?:Downloads|Documents|Desktop|Library\/(?:Mobile Documents|CloudStorage))\//i.test(
      path.relative(os.homedir(), file),
    );
  if (!linkChain(settings.cookiesFile).some(isGuarded)) return undefined;
  const source = cookieSource(settings, settings.cookiesFile);
  const text = new CookieJar(readCookieBytes(source), source).asTable();
  return { file: path.join(settings.configDir, 'cookies.md'), text, mode: 0o600, shown: '[hidden]\n' };
}

/** Paths are saved resolved, because the unit has neither this shell's folder nor its XDG variables. */
function valuesToSave(settings: Settings): SettingValues {
  const values: SettingValues = {
    ...settings.given,
    HYPERAGENT_COOKIES_FILE: settings.cookiesFile,
    HYPERAGENT_STATE_DIR: settings.stateDir,
    HYPERAGENT_PROVIDER_PORT: String(settings.port),
    NODE_EXTRA_CA_CERTS: settings.extraCaFile,
  };
  return Object.fromEntries(Object.entries(values).sort(([a], [b]) => (a < b ? -1 : 1)));
}

/** Two profiles in one state folder would share a sign-in, and a purge of one would empty the other. */
function refuseSharedState(settings: Settings): void {
  const { stateDir } = settings;
  const rival = otherProfiles(settings).find(
    ({ configDir }) => salvageSavedSettings(configDir).saved.HYPERAGENT_STATE_DIR === stateDir,
  );
  if (!rival) return;
  const reason = `The state folder ${stateDir} belongs to the profile ${rival.profile}.`;
  throw new BridgeError('bad_settings', reason, 'Set HYPERAGENT_STATE_DIR to another, or leave it empty.');
}

/** A named profile that was given no port gets one that no other profile or program has. */
async function withOwnPort(bridge: Bridge): Promise<Bridge> {
  const { settings, log } = bridge;
  const portOf = (configDir: string): number => Number(salvageSavedSettings(configDir).saved.HYPERAGENT_PROVIDER_PORT);
  const claimed = new Map(otherProfiles(settings).map(({ profile, configDir }) => [portOf(configDir), profile]));
  if (settings.profile === DEFAULT_PROFILE || settings.given.HYPERAGENT_PROVIDER_PORT || (await probeHealth(bridge))) {
    const rival = claimed.get(settings.port);
    if (!rival) return bridge;
    throw new BridgeError(
      'bad_settings',
      `Port ${settings.port} belongs to the profile ${rival}.`,
      'Choose another with --port.',
    );
  }
  let { port } = settings;
  while (claimed.has(port) || !(await isPortFree(port))) port++;
  return new Bridge({ ...settings, port }, log);
}
