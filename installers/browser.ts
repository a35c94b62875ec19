import { spawn } from 'node:child_process';

/** The link is on the screen too, so a missing opener is no fault. */
export function openBrowser(link: string): void {
  const opener = process.platform === 'darwin' ? 'open' : 'xdg-open';
  spawn(opener, [link], { stdio: 'ignore', detached: true })
    .on('error', () => {})
    .unref();
}
