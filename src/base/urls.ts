import { isIPv4 } from 'node:net';

export function isLoopback(host: string): boolean {
  return host === 'localhost' || host === '::1' || host === '[::1]' || (host.startsWith('127.') && isIPv4(host));
}

/** Whether a credential may be sent there: over https, or over plain http to this computer. */
export function isSafeUrl(text: string): boolean {
  const url = URL.parse(text);
  if (!url || url.username || url.password) return false;
  return url.protocol === 'https:' || (url.protocol === 'http:' && isLoopback(url.hostname));
}

/** For showing a URL, whose query often holds a token. */
export function withoutQuery(url: string): string {
  return url.replace(/\?.*/s, '?…');
}
