import { createScanner, findNodeAtLocation, getNodeValue, type Node, type ParseError, parseTree } from 'jsonc-parser';
import { describeParseError } from '../base/files.js';

// jsonc-parser's own `modify` reformats the lines around an edit, so its edits can't be undone byte for byte.
// These use its tree and scanner, and each removal is the exact inverse of an insertion.

const OPTIONS = { allowTrailingComma: true };

const STRING_COMMENT_OR_PLACEHOLDER =
  /"[^"\\\r\n]*(?:\\.[^"\\\r\n]*)*"?|\/\/.*|\/\*[\s\S]*?(?:\*\/|$)|(\{(?:env|file):[^{}\r\n]*\})/g;

/**
 * OpenCode fills in `{env:…}` and `{file:…}` before it parses, so one may stand with no quotes. It is read as a string
 * of the same length, and a byte-order mark as a space, so that offsets stay true.
 */
function treeOf(text: string, errors: ParseError[] = []): Node | undefined {
  const masked = text.replace(STRING_COMMENT_OR_PLACEHOLDER, (token, placeholder) =>
    placeholder ? `"${'?'.repeat(token.length - 2)}"` : token,
  );
  return parseTree(masked.replace(/^\uFEFF/, ' '), errors, { ...OPTIONS, allowEmptyContent: true });
}

export function syntaxFault(text: string): string | undefined {
  const errors: ParseError[] = [];
  treeOf(text, errors);
  return errors[0] && describeParseError(text, errors[0]);
}

/** A merge looks up hundreds of keys between two edits. */
let lastParsed: { text: string; tree: Node | undefined } | undefined;

export function nodeAt(text: string, path: string[]): Node | undefined {
  if (lastParsed?.text !== text) lastParsed = { text, tree: treeOf(text) };
  return lastParsed.tree && findNodeAtLocation(lastParsed.tree, path);
}

export function valueAt(text: string, path: string[]): unknown {
  const node = nodeAt(text, path);
  return node && JSON.parse(JSON.stringify(getNodeValue(node)));
}

export function sourceOf(text: string, node: Node): string {
  return text.slice(node.offset, endOf(node));
}

export function replaceSource(text: string, node: Node, source: string): string {
  return splice(text, node.offset, endOf(node), source);
}

/** JSON in the file's own indentation and line ends. OpenCode would expand `{env:` and `{file:` even inside a path. */
export function spell(text: string, value: unknown, depth: number): string {
  const { eol, indent } = styleOf(text);
  return JSON.stringify(value, null, indent)
    .replace(/\{(?=env:|file:)/g, '\\u007b')
    .replaceAll('\n', eol + indent.repeat(depth));
}

/** Adds a last property to the object at `path`. */
export function insertProperty(text: string, path: string[], key: string, value: unknown): string {
  const object = nodeAt(text, path) as Node;
  const { eol, indent } = styleOf(text);
  const last = object.children?.at(-1);
  const closing = endOf(object) - 1;
  const at = text.slice(0, closing).trimEnd().length;
  const hasTrailingComma = last !== undefined && commaAfter(text, last) !== undefined;
  const line = `${eol}${indent.repeat(path.length + 1)}${JSON.stringify(key)}: ${spell(text, value, path.length + 1)}`;
  const afterEmpty = last || /[\r\n]/.test(text.slice(at, closing)) ? '' : eol + indent.repeat(path.length);
  const inserted = splice(text, at, at, line + (hasTrailingComma ? ',' : '') + afterEmpty);
  return last && !hasTrailingComma ? splice(inserted, endOf(last), endOf(last), ',') : inserted;
}

export function removeProperty(text: string, path: string[]): string {
  const property = nodeAt(text, path)?.parent;
  if (!property) return text;
  const siblings = property.parent?.children ?? [];
  const previous = siblings[siblings.indexOf(property) - 1];
  const ownComma = commaAfter(text, property);
  const rest = ownComma === undefined ? text : splice(text, ownComma, ownComma + 1, '');
  const before = rest.slice(0, property.offset).trimEnd();
  const after = rest.slice(endOf(property));
  // What follows must not slide into a line comment.
  const keepsBreak = /\/\/[^\r\n"]*$/.test(before.slice(-500)) && !/^[ \t]*[\r\n]/.test(after);
  const removed = (keepsBreak ? rest.slice(0, property.offset) : before) + after;
  const spareComma = ownComma === undefined && previous ? commaAfter(text, previous) : undefined;
  return spareComma === undefined ? removed : splice(removed, spareComma, spareComma + 1, '');
}

function commaAfter(text: string, node: Node): number | undefined {
  const scanner = createScanner(text, true);
  scanner.setPosition(endOf(node));
  scanner.scan();
  return text[scanner.getTokenOffset()] === ',' ? scanner.getTokenOffset() : undefined;
}

function styleOf(text: string): { eol: string; indent: string } {
  return { eol: /\r\n|\r|\n/.exec(text)?.[0] ?? '\n', indent: /^([ \t]+)"/m.exec(text)?.[1] ?? '  ' };
}

function endOf(node: Node): number {
  return node.offset + node.length;
}

function splice(text: string, from: number, to: number, replacement: string): string {
  return text.slice(0, from) + replacement + text.slice(to);
}
