// Some SDKs write a tool's list of typed parts out as JSON. A picture in it would be billed as text, and never seen.
import { z } from 'zod';
import { tryOr } from '../base/errors.js';
import { measureJson, parseJson } from '../base/json.js';
import { readBase64, readFileData } from '../conversation/attachments.js';
import type { Part } from '../conversation/conversation.js';
import { listOf } from './wire.js';

const text = z.string().nullish();
/** Hints that mean nothing here. Any other field may be content, and then the JSON is left as it is. */
const hints = Object.fromEntries(
  ['detail', 'annotations', 'cache_control', 'providerOptions', 'providerData', '_meta'].map((key) => [
    key,
    z.unknown().optional(),
  ]),
);
const content = z
  .union([
    z.string(),
    z.strictObject({
      ...hints,
      type: text,
      url: text,
      data: text,
      file_data: text,
      media_type: text,
      mediaType: text,
      filename: text,
    }),
  ])
  .nullish();

const partsSchema = listOf(
  z.union([
    z.strictObject({ ...hints, type: z.enum(['text', 'input_text', 'output_text']), text: z.string() }),
    z.strictObject({
      ...hints,
      type: z.string().regex(/^(?:input_)?(?:image|file|media|document)(?:[_-](?:url|data))?$/),
      ...{ image_url: content, image: content, file: content, source: content, data: content },
      ...{ url: text, file_data: text, mimeType: text, mime_type: text, mediaType: text, filename: text },
    }),
  ]),
);

/** Undefined unless the result is such a list, with a file's data in it and nothing that we don't know. */
export function partsInJson([json, ...others]: Part[]): Part[] | undefined {
  if (others.length || typeof json !== 'string' || !/^\s*\[\s*\{/.test(json)) return undefined;
  if (!/"type"\s*:\s*"(?:input_)?(?:image|file|media|document)/.test(json) || measureJson(json).excess)
    return undefined;
  const parts = partsSchema.safeParse(parseJson(json)).data?.map((part) => ('text' in part ? part.text : fileOf(part)));
  return parts?.every((part) => part !== undefined) ? parts : undefined;
}

function fileOf(part: Record<string, unknown>): Part | undefined {
  const inner = part.image_url ?? part.image ?? part.file ?? part.source ?? part.data;
  const all = { ...part, ...(typeof inner === 'string' ? { data: inner } : Object(inner)) };
  const data = all.file_data ?? all.url ?? all.data;
  const type = all.mimeType ?? all.mime_type ?? all.mediaType ?? all.media_type;
  if (typeof data !== 'string') return undefined;
  if (/^data:[^,]{1,200};base64,/.test(data)) return tryOr(undefined, () => readFileData(data, all.filename));
  return type ? tryOr(undefined, () => readBase64(type, data, all.filename)) : undefined;
}
