import type { IncomingHttpHeaders } from 'node:http';
import type { Caller } from './habits.js';
import { KNOWN_CLIENTS } from './known.js';

const RUNTIMES = /^(?:node|node-fetch|undici|bun|deno|mozilla)$/i;
const SESSION_HEADERS = [
  'x-session-id',
  'thread-id',
  'session-id',
  'session_id',
  'x-claude-code-session-id',
  'x-claude-code-agent-id',
];

/** A name as the books keep it: short, on one line, and with nothing that could drive a terminal. */
export function clientName(given: string | undefined): string {
  return (
    (given ?? '')
      .slice(0, 64)
      .replace(/[\p{Cc}\p{Cf}]/gu, '')
      .trim() || 'unknown'
  );
}

export function callerOf(headers: IncomingHttpHeaders): Caller {
  const agent = headers['user-agent'] ?? '';
  const name = clientName(/^[^/\s]*/.exec(agent)?.[0]);
  const habits = KNOWN_CLIENTS.find(({ product }) => product?.test(name));
  // OpenCode's forks show only the libraries that they are built on.
  const isAnonymous = name === 'unknown' || RUNTIMES.test(name) || agent.includes('runtime/bun');
  return { name, headers, habits, isAnonymous };
}

export function sessionIdOf({ headers }: Caller): string {
  return SESSION_HEADERS.map((name) => headers[name] ?? '').join(' ');
}

export function retriesOnWords(caller: Caller): boolean {
  return caller.habits ? (caller.habits.retriesOnWords?.(caller) ?? false) : caller.isAnonymous;
}

/** Node's fetch gives up after 300 s with no headers, and takes a 102 as a sign of life. Python's clients choke on one. */
export function takesInterimStatus({ headers }: Caller): boolean {
  return (
    headers['x-stainless-runtime'] === 'node' || /^(?:node|undici)$|\bruntime\/node/i.test(headers['user-agent'] ?? '')
  );
}
