// The hosted search tool, which the three protocols declare in much the same way.
import type { ResponseOutputText } from 'openai/resources/responses/responses';
import { z } from 'zod';
import type { JsonObject } from '../base/json.js';
import type { Conversation } from '../conversation/conversation.js';
import { sourcesIn } from '../conversation/search.js';
import { jsonObject, listOf, parseAt } from './wire.js';

const domainList = listOf(z.string().max(2000)).nullish();
const domains = z.object({ allowed_domains: domainList, blocked_domains: domainList });
const searchSchema = domains.extend({
  filters: domains.nullish(),
  max_uses: z.coerce.number().nullish(),
  user_location: jsonObject.nullish(),
  external_web_access: z.boolean().nullish(),
});

const CACHE_ONLY =
  'Web search is off: the client allows only cached results, and Hyperagent searches the live web. In Codex, pass --search.';

export type DeclaredSearch = Pick<Conversation, 'search' | 'notices'>;

export function isSearch(type: unknown): boolean {
  return typeof type === 'string' && type.startsWith('web_search');
}

export function readSearch(given: JsonObject, place: PropertyKey[]): DeclaredSearch {
  const { filters, max_uses, user_location, external_web_access, ...own } = parseAt(place, searchSchema, given);
  // Codex declares this unasked, and it forbids the very thing that Hyperagent's search does.
  if (external_web_access === false) return { notices: [CACHE_ONLY] };
  const search = {
    allowedDomains: filters?.allowed_domains ?? own.allowed_domains ?? undefined,
    blockedDomains: filters?.blocked_domains ?? own.blocked_domains ?? undefined,
    maxUses: max_uses ?? undefined,
    userLocation: user_location ?? undefined,
  };
  return { search };
}

export function searchAmong(tools: JsonObject[]): DeclaredSearch {
  const at = tools.findIndex(({ type }) => isSearch(type));
  return at === -1 ? {} : readSearch(tools[at] as JsonObject, ['tools', at]);
}

/** The links in an answer, as OpenAI cites them. */
export function citationsIn(text: string): ResponseOutputText.URLCitation[] {
  return sourcesIn(text).map(({ title, url, start, end }) => ({
    type: 'url_citation',
    title,
    url,
    start_index: start,
    end_index: end,
  }));
}
