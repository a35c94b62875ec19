import { z } from 'zod';
import type { Network } from '../base/network.js';
import { MINUTE, withDeadline } from '../base/time.js';
import { apiChanged, asConnectionError, isTransient, withRetries } from './failures.js';
import type { Attachment, TurnRequest } from './upstream.js';

export const uploadSlotSchema = z.object({
  fileId: z.string(),
  uploadUrl: z.string(),
  requiredHeaders: z.record(z.string(), z.string()).optional(),
});

type Reserve = (file: {
  filename: string;
  mimeType: string;
  sizeBytes: number;
}) => Promise<z.output<typeof uploadSlotSchema>>;

export interface Uploads {
  /** To spread into the message's body. */
  fields: { attachmentIds?: string[] };
  missing: Set<string>;
}

const UPLOADS_AT_ONCE = 4;

/** A failed upload doesn't fail the turn: the file is reported as missing. `reserve` must not retry by itself. */
export async function uploadAll(
  network: Network,
  { attachments = [], signal }: TurnRequest,
  reserve: Reserve,
): Promise<Uploads> {
  const ids = new Map<Attachment, string>();
  const waiting = attachments.values();
  // Once the retries for one file have run out, those for the others would only delay the turn.
  let isDown = false;
  const uploadInTurn = async (): Promise<void> => {
    for (const attachment of waiting) {
      if (isDown) return;
      try {
        ids.set(attachment, await withRetries(() => upload(network, attachment, reserve, signal), signal));
      } catch (error) {
        isDown ||= isTransient(error);
        signal.throwIfAborted();
      }
    }
  };
  await Promise.all(attachments.slice(0, UPLOADS_AT_ONCE).map(uploadInTurn));
  const attachmentIds = attachments.flatMap((attachment) => ids.get(attachment) ?? []);
  const missing = new Set(attachments.filter((attachment) => !ids.has(attachment)).map(({ filename }) => filename));
  return { fields: attachmentIds.length ? { attachmentIds } : {}, missing };
}

export async function upload(
  network: Network,
  { filename, mimeType, base64 }: Attachment,
  reserve: Reserve,
  parent?: AbortSignal,
): Promise<string> {
  const body = Buffer.from(base64, 'base64');
  const { fileId, uploadUrl, requiredHeaders } = await reserve({ filename, mimeType, sizeBytes: body.length });
  // The storage host gets no credential of ours: the URL is its own permit.
  const named = new Headers({ 'content-type': mimeType, ...(!requiredHeaders && { 'if-none-match': '*' }) });
  for (const [name, value] of Object.entries(requiredHeaders ?? {})) named.set(name, value);
  const headers = Object.fromEntries(named);
  const status = await withDeadline(2 * MINUTE, parent, async (signal) => {
    const reply = await network.request(network.checked(uploadUrl), { method: 'PUT', headers, body, signal });
    await reply.body.dump();
    return reply.statusCode;
  }).catch((error) => Promise.reject(asConnectionError(error)));
  if (status >= 500) throw asConnectionError({ code: `HTTP ${status}` });
  if (status >= 300) throw apiChanged(`its storage refused an upload (HTTP ${status})`);
  return fileId;
}
