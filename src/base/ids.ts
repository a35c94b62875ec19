import { createHash, randomUUID } from 'node:crypto';

/** 24 hexadecimal digits after the prefix. */
export function newId(prefix = ''): string {
  return prefix + randomUUID().replaceAll('-', '').slice(-24);
}

export function digestOf(text: string): string {
  return createHash('sha256').update(text).digest('base64url');
}

/** An id that the same text always gives, of this many hexadecimal digits. */
export function idFrom(text: string, digits: number): string {
  return createHash('sha256').update(text).digest('hex').slice(0, digits);
}
