// The shapes of the session API's replies, read into our own terms.
import { z } from 'zod';
import type { ReportedUsage } from '../upstream.js';

export const createdSchema = z.object({ id: z.string().regex(/^[\w-]+$/) });

export const hasFailedSchema = z
  .object({ lastMessageIsError: z.boolean().nullable() })
  .transform(({ lastMessageIsError }) => lastMessageIsError === true);

const time = z.string().transform(Date.parse).pipe(z.number()).nullable();

export const statusSchema = z
  .object({ lastEnqueuedAt: time, turnCompleteAt: time, pendingQueue: z.array(z.unknown()).catch([]) })
  .transform(({ lastEnqueuedAt, turnCompleteAt, pendingQueue }) => ({
    isRunning: (lastEnqueuedAt ?? 0) > (turnCompleteAt ?? 0),
    hasQueue: pendingQueue.length > 0,
    completedAt: turnCompleteAt,
  }));
export type ThreadStatus = z.output<typeof statusSchema>;

const count = z.int().nonnegative();

/** `input_tokens` leaves out the cached ones. */
const captureSchema = z
  .object({
    input_tokens: count,
    output_tokens: count,
    cache_read_tokens: count.optional().catch(undefined),
    cache_create_tokens: count.optional().catch(undefined),
  })
  .transform(({ input_tokens, output_tokens, cache_read_tokens: cacheRead, cache_create_tokens: cacheWrite }) => ({
    input: input_tokens + (cacheRead ?? 0) + (cacheWrite ?? 0),
    output: output_tokens,
    cacheRead,
    cacheWrite,
  }))
  // Zeros mean that nothing has been captured yet.
  .refine(({ input, output }) => input + output > 0);

export const usageSchema = z
  .object({
    calculating: z.boolean().catch(false),
    lastCapture: captureSchema.optional().catch(undefined),
    totals: z.object({ total_cost_usd: z.number() }).optional().catch(undefined),
  })
  .transform(({ calculating, lastCapture, totals }): ReportedUsage | 'calculating' =>
    calculating ? 'calculating' : { tokens: lastCapture, totalUsd: totals?.total_cost_usd },
  );

export const creditSchema = z.object({
  creditData: z.object({
    creditBlocks: z.array(z.object({ remainingUsd: z.number(), expiryDate: z.string().catch('') })),
  }),
});
