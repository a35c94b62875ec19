// The real coding clients, with everything off that would reach for the network.
import fs from 'node:fs';
import { fileURLToPath } from 'node:url';
import { installTool } from './install-tool.mjs';
import { isOnPath } from './rig.mjs';

const PLATFORM = `${process.platform}-${process.arch}`;
const disabled = (prefix, names) => Object.fromEntries(names.map((name) => [prefix + name, '1']));

const NETWORK_FEATURES = [
  'MODELS_FETCH',
  'AUTOUPDATE',
  'DEFAULT_PLUGINS',
  'LSP_DOWNLOAD',
  'CLAUDE_CODE',
  'EXTERNAL_SKILLS',
];
const OPENCODE_OFFLINE = {
  ...disabled('OPENCODE_DISABLE_', [...NETWORK_FEATURES, 'FREE_MODELS']),
  OPENCODE_PURE: '1',
  npm_config_offline: 'true',
};
const CLAUDE_OFFLINE = disabled('', [
  'CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC',
  'DISABLE_TELEMETRY',
  'DISABLE_ERROR_REPORTING',
  'DISABLE_AUTOUPDATER',
]);
const CODEX_OFFLINE =
  '--disable plugins -c check_for_update_on_startup=false -c analytics.enabled=false -c feedback.enabled=false';

const binary = (name, version, file) => `'${installTool(name, version)}/${file}'`;
/** pi, Qwen Code and some SDKs need a newer Node than we do. */
export const NEW_NODE = process.env.TEST_NODES?.split(':').at(-1) ?? process.execPath;
const OPENCODE_1 = [`opencode-${PLATFORM}`, '1.19.5'];
const OPENCODE_2 = [`@opencode/cli-${PLATFORM}`, '2.2.5'];

/** For each client: its command, what keeps it offline, the arguments that let it work unattended, and its call to write a file. */
export const CLIENTS = {
  codex: {
    command() {
      const vendor = `${installTool('@openai/codex', '0.177.4')}-${PLATFORM}/vendor`;
      return `'${vendor}/${fs.readdirSync(vendor)[0]}/bin/codex' ${CODEX_OFFLINE}`;
    },
    args: ['exec', '--skip-git-repo-check', '-s', 'danger-full-access'],
    write: (file) => ['exec_command', { cmd: `printf hello > '${file}'` }],
  },
  claude: {
    command: () => binary(`@anthropic-ai/claude-code-${PLATFORM}`, '2.1.358', 'claude'),
    offline: CLAUDE_OFFLINE,
    args: ['--allowedTools', 'Bash', '--permission-mode', 'acceptEdits', '-p'],
    write: (file_path) => ['Write', { file_path, content: 'hello' }],
  },
  opencode: {
    command: () => binary(...OPENCODE_1, 'bin/opencode'),
    offline: OPENCODE_OFFLINE,
    args: ['run'],
    write: (filePath) => ['write', { filePath, content: 'hello' }],
  },
  'opencode 2': {
    command: () => binary(...OPENCODE_2, 'bin/opencode'),
    offline: OPENCODE_OFFLINE,
    args: ['run', '--auto'],
    write: (path) => ['write', { path, content: 'hello' }],
  },
  pi: {
    command: () => `'${NEW_NODE}' ${binary('@earendil-works/pi-coding-agent', '1.11.0', 'dist/bundle/cli.js')}`,
    offline: { PI_OFFLINE: '1', PI_SKIP_VERSION_CHECK: '1', PI_TELEMETRY: '0' },
    args: ['-p'],
    write: (path) => ['write', { path, content: 'hello' }],
  },
  copilot: {
    command: () => binary(`@github/copilot-${PLATFORM}`, '1.0.102', 'copilot'),
    offline: { COPILOT_OFFLINE: 'true', COPILOT_AUTO_UPDATE: 'false' },
    args: ['--allow-all-tools', '-p'],
    write: (path) => ['create', { path, file_text: 'hello' }],
  },
  qwen: {
    command: () => `'${NEW_NODE}' ${binary('@qwen-code/qwen-code', '0.24.4', 'cli-entry.js')}`,
    offline: {
      QWEN_CODE_SYSTEM_DEFAULTS_PATH: fileURLToPath(new URL('../data/qwen-offline.json', import.meta.url)),
      QWEN_USAGE_STATISTICS_ENABLED: 'false',
      QWEN_TELEMETRY_ENABLED: 'false',
      QWEN_CODE_DISABLE_PRECONNECT: '1',
      npm_config_offline: 'true',
    },
    args: ['--approval-mode', 'auto-edit', '-p'],
    write: (file_path) => ['write_file', { file_path, content: 'hello' }],
  },
  kilo: {
    command: () => binary(`@kilocode/cli-${PLATFORM}`, '7.7.9', 'bin/kilo'),
    offline: {
      ...disabled('KILO_DISABLE_', [...NETWORK_FEATURES, 'PRESENCE']),
      KILO_PURE: '1',
      KILO_TELEMETRY_LEVEL: 'off',
      npm_config_offline: 'true',
    },
    args: ['run', '--auto'],
    write: (filePath) => ['write', { filePath, content: 'hello' }],
  },
};

async function runIn(rig, command, args, env) {
  const project = rig.path('project');
  fs.mkdirSync(project, { recursive: true });
  const child = rig.spawn(command, args, { ...env, PWD: project, NO_COLOR: '1' }, project);
  child.stdin.end();
  return { status: await child.ended, all: child.all };
}

/** Gives a function that runs that major version in a scratch project, with none of our settings in its environment. */
export function openCode(rig, major, env = {}) {
  if (!isOnPath('rg')) throw new Error('Install ripgrep, or OpenCode will try to download it.');
  const folder = installTool(...(major === 1 ? OPENCODE_1 : OPENCODE_2));
  return async (...args) => {
    // Without --standalone, version 2 leaves a server running.
    const own = major === 1 ? [] : ['--standalone', ...(args[0] === 'run' ? ['--auto'] : [])];
    return (
      await runIn(rig, `${folder}/bin/opencode`, [...args, ...own], {
        ...OPENCODE_OFFLINE,
        ...rig.noSettings(),
        ...env,
      })
    ).all;
  };
}

/** Puts the client on the rig's PATH, and gives a function that runs it through `launch`. */
export function launcher(rig, client, env = {}) {
  const [program] = client.split(' ');
  const { command, offline } = CLIENTS[client];
  rig.write(`bin/${program}`, `#!/bin/sh\nexec ${command()} "$@"\n`, 0o755);
  const launch = [`${rig.root}/dist/installers/cli.js`, 'launch', program, '--'];
  return (...args) => runIn(rig, rig.node, [...launch, ...args], { ...offline, ...env });
}
