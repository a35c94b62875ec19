import { z } from 'zod';
import { hasCode } from '../base/errors.js';
import { apiChanged, asConnectionError, type Network } from '../base/network.js';
import { MINUTE, withDeadline } from '../base/time.js';
import { withRetries } from './failures.js';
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

/** A failed upload doesn't fail the turn: the file is reported as missing. */
export async function uploadAll(network: Network, request: TurnRequest, reserve: Reserve): Promise<Uploads> {
  const attachmentIds: string[] = [];
  const missing = new Set<string>();
  // Once the retries for one file have run out, those for the others would only delay the turn.
  let isDown = false;
  for (const attachment of request.attachments ?? []) {
    try {
      if (!isDown)
        attachmentIds.push(
          await withRetries(() => upload(network, attachment, reserve, request.signal), request.signal),
        );
      else missing.add(attachment.filename);
    } catch (error) {
      isDown = hasCode(error, 'unreachable');
      request.signal.throwIfAborted();
      missing.add(attachment.filename);
    }
  }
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
