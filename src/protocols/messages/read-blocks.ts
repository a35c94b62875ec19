import { exactJson } from '../../base/exact-json.js';
import type { JsonObject } from '../../base/json.js';
import { readBase64 } from '../../conversation/attachments.js';
import type { Part } from '../../conversation/conversation.js';
import type { History, WireCall } from '../history.js';
import { hostedRecord, notSupported, parseAt, typeName } from '../wire.js';
import { BLOCK_SCHEMAS } from './request-schema.js';

/** Echoed reasoning, and the mark of a switch between Anthropic's models. */
const IGNORED = new Set<unknown>(['thinking', 'redacted_thinking', 'fallback']);

export function isHostedRecord({ type }: JsonObject): boolean {
  return /^(?:server_tool_use|mcp_tool_\w+|\w+_tool_result)$/.test(String(type));
}

function readContent(content: string | JsonObject[] | null | undefined, place: PropertyKey[]): Part[] {
  if (typeof content === 'string') return [content];
  return (content ?? []).flatMap((block, at) => readBlock(block, [...place, 'content', at]));
}

/** A block that holds content, as opposed to a call, a result or a change of tools. */
export function readBlock(block: JsonObject, place: PropertyKey[]): Part[] {
  const { type } = block;
  if (type === 'text') return [parseAt(place, BLOCK_SCHEMAS.text, block).text];
  if (type === 'image' || type === 'document') return readFile(block, place);
  if (type === 'tool_reference') return [`[The tool ${JSON.stringify(block.tool_name)} is loaded.]`];
  if (type === 'search_result') {
    const { source, title, content } = parseAt(place, BLOCK_SCHEMAS.search_result, block);
    return inDocument({ title: `${title} (${source})` }, [content.map(({ text }) => text).join('\n')]);
  }
  if (IGNORED.has(type)) return [];
  if (isHostedRecord(block)) return [hostedRecord(block)];
  throw notSupported(place, `a block of ${typeName(type)}`);
}

function readFile(block: JsonObject, place: PropertyKey[]): Part[] {
  const { source, ...about } = parseAt(place, BLOCK_SCHEMAS.file, block);
  if (source.type === 'content') return inDocument(about, readContent(source.content, [...place, 'source']));
  if (source.type === 'text') return inDocument(about, [source.data]);
  const file: Part =
    'data' in source
      ? readBase64(source.media_type, source.data, about.title)
      : { kind: block.type === 'image' ? 'image' : 'file', link: source.url ?? source.file_id ?? '' };
  return about.title || about.context ? inDocument(about, [file]) : [file];
}

/** The tags set a document off from the user's own words. */
function inDocument({ title, context }: { title?: string | null; context?: string | null }, parts: Part[]): Part[] {
  const opening = `<document${title ? ` title=${JSON.stringify(title.replace(/[<>]/g, ''))}` : ''}>`;
  return [opening, ...(context ? [`<context>\n${context}\n</context>`] : []), ...parts, '</document>'];
}

export function readCall(block: JsonObject, place: PropertyKey[]): WireCall {
  const { id, name, input } = parseAt(place, BLOCK_SCHEMAS.tool_use, block);
  return { wireId: id, name, arguments: exactJson(input ?? {}) };
}

export function readResult(block: JsonObject, place: PropertyKey[], history: History): void {
  const { tool_use_id, content, is_error, status } = parseAt(place, BLOCK_SCHEMAS.tool_result, block);
  history.result(tool_use_id, readContent(content, place), is_error ?? status === 'failed');
}
