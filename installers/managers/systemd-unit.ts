import type { Program } from '../../src/set-up/program.js';

/** One word of a unit file. `%` starts a specifier everywhere. */
function quoted(word: string): string {
  const escaped = word
    .replace(/["\\]/g, '\\$&')
    .replace(/\p{Cc}/gu, (control) => `\\u${control.charCodeAt(0).toString(16).padStart(4, '0')}`);
  return `"${escaped.replaceAll('%', '%%')}"`;
}

/** `$` is a variable only in the arguments. systemd refuses a program whose own path has a quote or a backslash. */
function commandLine(command: string[]): string {
  const needsShell = /["'\\\p{Cc}]/u.test(command[0] ?? '');
  const [program = '', ...args] = needsShell ? ['/bin/sh', '-c', 'exec "$0" "$@"', ...command] : command;
  return [quoted(program), ...args.map((arg) => quoted(arg).replaceAll('$', '$$$$'))].join(' ');
}

// More hardening than this (ProtectSystem, SystemCallFilter and the like) breaks Node or a user unit.
export function unitText(name: string, { node, cli, environment }: Program): string {
  const variables = Object.entries(environment).map(([key, value]) => `Environment=${quoted(`${key}=${value}`)}\n`);
  return `# Written by hyperagent-svc install. Put changes of your own in: systemctl --user edit ${name}
[Unit]
Description=Hyperagent bridge (${name})
StartLimitIntervalSec=60
StartLimitBurst=10

[Service]
Type=exec
ExecStart=${commandLine([node, cli, 'serve'])}
${variables.join('')}SyslogIdentifier=${name}
Restart=on-failure
RestartSec=2
RestartPreventExitStatus=78
TimeoutStopSec=15
UMask=0077
NoNewPrivileges=yes

[Install]
WantedBy=default.target
`;
}
