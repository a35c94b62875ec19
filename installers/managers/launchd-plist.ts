import { BridgeError } from '../../src/base/errors.js';
import type { Program } from '../../src/set-up/program.js';

function string(text: string): string {
  if (/\p{Cc}/u.test(text)) {
    throw new BridgeError('bad_settings', `A plist cannot hold the path ${JSON.stringify(text)}.`, 'Rename it.');
  }
  return `<string>${text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;')}</string>`;
}

/** A plist names one. With both, launchd may start an instance in each (Apple's TN2083). */
export type SessionType = 'Aqua' | 'Background';

export function plistText(
  label: string,
  { node, cli, environment }: Program,
  logFile: string,
  session: SessionType,
): string {
  const command = [node, cli, 'serve', '--supervisor', 'launchd'];
  const variables = Object.entries(environment).map(([key, value]) => `\n    <key>${key}</key>${string(value)}`);
  return `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
  <key>Label</key>${string(label)}
  <key>ProgramArguments</key>
  <array>
    ${command.map(string).join('\n    ')}
  </array>
  <key>EnvironmentVariables</key>
  <dict>${variables.join('')}
  </dict>
  <key>LimitLoadToSessionType</key>${string(session)}
  <key>ProcessType</key><string>Interactive</string>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key>
  <dict><key>SuccessfulExit</key><false/></dict>
  <key>ExitTimeOut</key><integer>15</integer>
  <key>Umask</key><integer>63</integer>
  <key>StandardOutPath</key>${string(logFile)}
  <key>StandardErrorPath</key>${string(logFile)}
</dict>
</plist>
`;
}

/** launchd loads a job only into the domain of its session type. The rest of the file stays as it is. */
export function withSessionType(plist: string, session: SessionType): string {
  const value = /(?<=<key>LimitLoadToSessionType<\/key>)\s*(?:<array>.*?<\/array>|<string>\w+<\/string>)/;
  return plist.replace(value, string(session));
}
