import { createHash } from 'node:crypto';
import type { Router } from '@koa/router';
import { readOverview } from '../../src/status/overview.js';
import { page } from './page.js';
import { SCRIPT } from './script.js';
import { STYLE } from './style.js';

const hashOf = (text: string): string => `'sha256-${createHash('sha256').update(text).digest('base64')}'`;

const HEADERS = {
  'content-security-policy': [
    "default-src 'none'",
    `style-src ${hashOf(STYLE)}`,
    `script-src ${hashOf(SCRIPT)}`,
    "connect-src 'self'",
    'img-src data:',
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
  ].join('; '),
  'cross-origin-resource-policy': 'same-origin',
  'x-content-type-options': 'nosniff',
  'cache-control': 'no-store',
};

/** One read-only page. */
export function addDashboard(router: Router, deps: Parameters<typeof readOverview>[0]): void {
  router.get('/', async (ctx) => {
    const body = page(await readOverview(deps));
    ctx.set(HEADERS);
    ctx.type = 'html';
    ctx.body = body;
  });
}
