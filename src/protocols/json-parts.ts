// Some SDKs write a tool's list of typed parts out as JSON. A picture in it would be billed as text, and never seen.
import { tryOr } from '../base/errors.js';
import { exactJson, parseExact } from '../base/exact-json.js';
import { isObject, type JsonObject, measureJson } from '../base/json.js';
import { readBase64, readFileData } from '../conversation/attachments.js';
import type { FilePart, Part } from '../conversation/conversation.js';

const FILE_TYPE = '(?:input_)?(?:image|file|media|document)';
const HAS_FILE = new RegExp(`"type"\\s*:\\s*"${FILE_TYPE}`);
const IS_FILE = new RegExp(`^${FILE_TYPE}(?:[_-](?:url|data))?$`);
/** How PNG, JPEG, GIF, WebP and PDF begin, in base64. Without that, a word or a path could pass for a file's data. */
const FILE_START = /^(?:iVBORw0KGg|\/9j\/|R0lGOD|UklGR|JVBERi0)/;

const HOLDERS = ['image_url', 'image', 'file', 'source', 'data'];
const DATA = ['file_data', 'url', 'base64', 'data'];
const MEDIA_TYPES = ['mimeType', 'mime_type', 'mediaType', 'media_type'];
const HINTS = ['type', 'detail', 'source_type', 'cache_control', 'providerOptions', 'providerData'];

/** Undefined unless the result is such a list, with a file's data in it. What we don't know in it stays JSON. */
export function partsInJson([json, ...others]: Part[]): Part[] | undefined {
  if (others.length || typeof json !== 'string' || !/^\s*\[\s*\{/.test(json)) return undefined;
  const items = HAS_FILE.test(json) && !measureJson(json).excess && parseExact(json);
  if (!Array.isArray(items) || !items.every((item) => isObject(item) && typeof item.type === 'string'))
    return undefined;
  const parts = items.flatMap(partsOf);
  return parts.some((part) => typeof part !== 'string') ? parts : undefined;
}

function partsOf(item: JsonObject): Part[] {
  const rest = (from: JsonObject, ...read: string[]): string[] => {
    const unread = Object.entries(from).filter(([key, value]) => value !== null && ![...HINTS, ...read].includes(key));
    return unread.length ? [exactJson(Object.fromEntries(unread))] : [];
  };
  if (/^(?:input_|output_)?text$/.test(String(item.type)) && typeof item.text === 'string')
    return [item.text, ...rest(item, 'text')];
  const holder = HOLDERS.find((key) => item[key]) ?? 'data';
  const { [holder]: inner, ...outer } = item;
  const flat = { ...outer, ...(isObject(inner) ? inner : { data: inner }) };
  const field = DATA.find((key) => typeof flat[key] === 'string') ?? '';
  const file = IS_FILE.test(String(item.type)) && fileOf(flat, field);
  return file ? [file, ...rest(flat, field, holder, 'data', 'filename', ...MEDIA_TYPES)] : [exactJson(item)];
}

function fileOf(part: JsonObject, field: string): FilePart | undefined {
  const data = String(part[field]);
  const name = typeof part.filename === 'string' ? part.filename : undefined;
  if (/^data:[^,]{1,200};base64,/.test(data)) return tryOr(undefined, () => readFileData(data, name));
  const type = MEDIA_TYPES.map((key) => part[key]).find(Boolean);
  return field !== 'url' && FILE_START.test(data)
    ? tryOr(undefined, () => readBase64(String(type), data, name))
    : undefined;
}
