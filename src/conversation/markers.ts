import { randomInt } from 'node:crypto';

/** Keeps a client's tools apart from the remote agent's own. */
export const TOOL_PREFIX = 'local_';

/** About 62 random bits: no client can have sent it before it has seen it. */
export function newTag(): string {
  const half = (): string =>
    randomInt(36 ** 6)
      .toString(36)
      .padStart(6, '0');
  return half() + half();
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
