import { createHash, timingSafeEqual } from 'node:crypto';
import type { Context, Middleware } from 'koa';
import { BridgeError } from '../src/base/errors.js';
import { isLoopback } from '../src/base/urls.js';
import { isOwnUser } from './socket-owner.js';

const isLocalHost = (host: string): boolean => isLoopback(host.replace(/:\d+$/, '').toLowerCase());

/** Only a browser sends an Origin, and no page is ours, not even one on another local port. */
export const refuseWebPages: Middleware = (ctx, next) => {
  const { origin, host = '' } = ctx.req.headers;
  if (origin === undefined || (origin === `http://${host}` && isLocalHost(host))) return next();
  throw new BridgeError('forbidden', 'A web page may not use this service.', 'Call it from a program, with no Origin.');
};

export interface AccessKey {
  value: string | undefined;
  /** The variable that sets it. */
  setting: string;
}

/** Lets in this OS user, whatever key it shows, and anyone who shows the key. */
export function admit({ value: apiKey, setting }: AccessKey): Middleware {
  const digest = (text: string): Buffer => createHash('sha256').update(text).digest();
  const expected = apiKey && digest(apiKey);
  const shownKeys = (ctx: Context): string[] => [
    ctx.get('authorization').replace(/^bearer +/i, ''),
    ctx.get('x-api-key'),
  ];
  const showsKey = (ctx: Context): boolean =>
    !!expected && shownKeys(ctx).some((key) => timingSafeEqual(expected, digest(key)));
  const useKey = `Set ${setting} for the service, and send it as a bearer token.`;

  return async (ctx, next) => {
    if (showsKey(ctx)) return next();
    // A foreign Host is how a page looks after DNS rebinding, when it needs no Origin.
    if (!isLocalHost(ctx.get('host'))) {
      throw new BridgeError(
        'forbidden',
        'The Host header does not name this computer.',
        `Use 127.0.0.1. Or: ${useKey}`,
      );
    }
    if (await isOwnUser(ctx.req.socket)) return next();
    throw new BridgeError('unknown_caller', 'The caller is not the OS user who runs this service.', useKey);
  };
}
