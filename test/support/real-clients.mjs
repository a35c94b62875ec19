// The real coding clients, with everything off that would reach for the network.
import fs from 'node:fs';
import { installTool } from './install-tool.mjs';
import { isOnPath } from './rig.mjs';

const PLATFORM = `${process.platform}-${process.arch}`;
const disabled = (prefix, names) => Object.fromEntries(names.map((name) => [prefix + name, '1']));

const OPENCODE_OFFLINE = {
  ...disabled('OPENCODE_DISABLE_', [
    'MODELS_FETCH',
    'AUTOUPDATE',
    'DEFAULT_PLUGINS',
    'LSP_DOWNLOAD',
    'CLAUDE_CODE',
    'EXTERNAL_SKILLS',
    'FREE_MODELS',
  ]),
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

/** The arguments that let each client edit files and run commands with nobody to ask. */
export const UNATTENDED = {
  codex: ['exec', '--skip-git-repo-check', '-s', 'danger-full-access'],
  claude: ['--allowedTools', 'Bash', '--permission-mode', 'acceptEdits', '-p'],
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
  const folder =
    major === 1 ? installTool(`opencode-${PLATFORM}`, '1.19.5') : installTool(`@opencode/cli-${PLATFORM}`, '2.2.5');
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
  if (client === 'codex') {
    const vendor = `${installTool('@openai/codex', '0.177.4')}-${PLATFORM}/vendor`;
    rig.write(
      'bin/codex',
      `#!/bin/sh\nexec '${vendor}/${fs.readdirSync(vendor)[0]}/bin/codex' ${CODEX_OFFLINE} "$@"\n`,
      0o755,
    );
  } else {
    rig.write(
      'bin/claude',
      `#!/bin/sh\nexec '${installTool(`@anthropic-ai/claude-code-${PLATFORM}`, '2.1.358')}/claude' "$@"\n`,
      0o755,
    );
  }
  return (...args) =>
    runIn(rig, rig.node, [`${rig.root}/dist/installers/cli.js`, 'launch', client, '--', ...args], {
      ...CLAUDE_OFFLINE,
      ...env,
    });
}
