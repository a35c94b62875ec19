import { z } from 'zod';

/** Well under the 10 MB that a stdio client takes, with the text there twice. */
const MOST_CHARS = 500_000;
/** OpenCode cuts a result at 50 KiB. */
const SAFE_BYTES = 45_000;

export const pageInput = {
  offset: z.int().min(0).default(0).describe('read the response from this character'),
  max_chars: z.int().min(2).max(MOST_CHARS).default(MOST_CHARS),
};

export const pageOutput = {
  total_chars: z.int().optional(),
  next_offset: z.int().optional(),
  note: z.string().optional(),
  response: z.string(),
};

/** `end_confirmed` is false if the answer was read from its thread and Hyperagent did not say that the turn was over. */
export const recoveryOutput = { recovered: z.boolean().optional(), end_confirmed: z.boolean().optional() };

/** One page of a response. If it may not be the whole, it says how to read on. */
export function pageOf(whole: string, offset = 0, maxChars = MOST_CHARS): z.output<z.ZodObject<typeof pageOutput>> {
  const splitsPair = (whole.codePointAt(offset + maxChars - 1) ?? 0) > 0xffff;
  const end = offset + maxChars - (splitsPair ? 1 : 0);
  const response = whole.slice(offset, end).toWellFormed();
  const isLong = Buffer.byteLength(response) > SAFE_BYTES;
  return {
    ...((isLong || response.length < whole.length) && { total_chars: whole.length }),
    ...(end < whole.length && { next_offset: end }),
    ...(isLong && { note: 'If this is cut off, read it with the run_get tool, max_chars 12000 and offset.' }),
    response,
  };
}
