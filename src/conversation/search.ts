// What the model is told about web search, and the sources that its answer names.
import type { Search } from './conversation.js';

export const SEARCH_IS_OFF = 'Web search is switched off again.';
export const MUST_SEARCH = 'Search the web before you write this reply.';

/** A Markdown link. Its address may hold one level of brackets, as Wikipedia's do. */
const LINK = /\[([^[\]\n]{1,300})\]\((https?:\/\/(?:[^\s()]|\([^\s()]{0,200}\)){1,2000})\)/g;

export interface Source {
  title: string;
  url: string;
  start: number;
  end: number;
}

export function searchNote({ allowedDomains, blockedDomains, maxUses, userLocation }: Search): string {
  const sentences = [
    'Your own web search is switched on, and you may use it where it helps. Link each source that you rely on, as [title](address), and link none that you did not find.',
    allowedDomains?.length && `Use only these domains: ${JSON.stringify(allowedDomains)}.`,
    blockedDomains?.length && `Use none of these domains: ${JSON.stringify(blockedDomains)}.`,
    maxUses && `Search at most ${maxUses} times for one reply.`,
    userLocation && `The user's location is ${JSON.stringify(userLocation)}.`,
  ];
  return sentences.filter(Boolean).join(' ');
}

/** Hyperagent's stream holds no results, so the links in the answer are the only sources that we know. */
export function sourcesIn(text: string): Source[] {
  return [...text.matchAll(LINK)].map(({ 0: link, 1: title = '', 2: url = '', index }) => ({
    title,
    url,
    start: index,
    end: index + link.length,
  }));
}
