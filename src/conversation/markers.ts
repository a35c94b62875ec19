import { randomInt } from 'node:crypto';

const ALPHABET = 'abcdefghijklmnopqrstuvwxyz0123456789';

/** Keeps a client's tools apart from the remote agent's own. */
export const TOOL_PREFIX = 'local_';

/** About 62 random bits: no client can have sent it before it has seen it. */
export function newTag(): string {
  return Array.from({ length: 12 }, () => ALPHABET[randomInt(ALPHABET.length)]).join('');
}

export interface Markers {
  callOpen: string;
  callClose: string;
  /** Followed by the argument's name in quotes, and `>`. */
  textOpen: string;
  textClose: string;
  resultOpen: string;
  noCall: string;
}

export function markersOf(tag: string): Markers {
  return {
    callOpen: `<local-call-${tag}>`,
    callClose: `</local-call-${tag}>`,
    textOpen: `<text-${tag} name=`,
    textClose: `</text-${tag}>`,
    resultOpen: `<local-result-${tag}`,
    noCall: `<no-local-call-${tag}/>`,
  };
}
