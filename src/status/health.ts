import { z } from 'zod';
import { statusSchema } from './report.js';

/** The reply to GET /health. Anyone on this computer can read it, so it holds no secret and no path. */
export const healthSchema = statusSchema
  .pick({ version: true, session: true, route: true, profile: true })
  .extend({ status: z.literal('ok'), pid: z.int(), build: z.number() });

export type Health = z.output<typeof healthSchema>;
