import type { IncomingHttpHeaders } from 'node:http';
import { EFFORTS, type Effort } from '../base/models.js';
import type { Caller, Habits } from './habits.js';
import { CLIENTS } from './index.js';

const HABITS: readonly Habits[] = CLIENTS.flatMap(({ habits }) => habits ?? []);

const RUNTIMES = /^(?:unknown|node|node-fetch|undici|bun|deno|mozilla)$/i;
const LIBRARIES =
  /^(?:(?:async)?(?:openai|anthropic)|ai|ai-sdk|langchain.*|litellm|python.*|axios|got|curl|go-http-client|okhttp|reqwest)$/i;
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
  const product = clientName(/^[^/\s]*/.exec(agent)?.[0]);
  const isAnonymous = RUNTIMES.test(product) || agent.includes('runtime/bun');
  // Forks and proxies show only the libraries that they are built on, so they may be any client.
  const mayBeAnyone = isAnonymous || LIBRARIES.test(product);
  const byHeader = mayBeAnyone ? HABITS.find(({ knownBy }) => knownBy && headers[knownBy.header]) : undefined;
  const client = byHeader ?? HABITS.find((candidate) => candidate.product.test(product));
  const possibleClients = mayBeAnyone ? HABITS : [];
  const habits = client ? [client] : possibleClients;
  return { name: byHeader?.knownBy?.name ?? product, headers, client, habits, isAnonymous };
}

export function sessionIdOf({ headers, client }: Caller): string {
  const given = client?.sessionHeaders?.(headers) ?? headers;
  return SESSION_HEADERS.map((name) => given[name] ?? '').join(' ');
}

/** The launch that the caller's API key names, if any, and the effort that it was started at. */
export function launchOf({ headers }: Caller): { id?: string; effort?: Effort } {
  const [, id, effort] = /\blocal-([\da-f]{24})-(\w+)/.exec(`${headers['x-api-key']} ${headers.authorization}`) ?? [];
  return { id, effort: EFFORTS.find((known) => known === effort) };
}

export function retriesOnWords(caller: Caller): boolean {
  return caller.client ? (caller.client.retriesOnWords?.(caller.headers) ?? false) : caller.isAnonymous;
}

/** Node's fetch gives up after 300 s with no headers, and takes a 102 as a sign of life. Python's clients choke on one. */
export function takesInterimStatus({ headers }: Caller): boolean {
  return (
    headers['x-stainless-runtime'] === 'node' ||
    /^(?:node|undici)$|\bruntime\/node|\bnode\.js\//i.test(headers['user-agent'] ?? '')
  );
}
