/**
 * The variables that keep a proxy from the service's address, and leave it in use for everything else.
 * `sources` are the environments that the client reads, and the last that has a list of exempt hosts holds.
 */
export function proxyExemption(...sources: unknown[]): { NO_PROXY: string; no_proxy: string } {
  const lists = sources.map((env) => Object(env).no_proxy || Object(env).NO_PROXY);
  const given = String(lists.findLast(Boolean) ?? '');
  const list = exemptsLoopback(given) ? given : [given, '127.0.0.1'].filter(Boolean).join();
  return { NO_PROXY: list, no_proxy: list };
}

export function exemptsLoopback(list: string): boolean {
  return list.trim() === '*' || list.split(',').some((host) => host.trim() === '127.0.0.1');
}
