// Changes the values in a JSON file of ours that the user may have added comments to.
import { isDeepStrictEqual } from 'node:util';
import { applyEdits, type JSONPath, modify, type ParseError, parse, visit } from 'jsonc-parser';
import { withComments } from './comments.js';
import { readTextOr, versionedJson } from './files.js';

const STYLE = { formattingOptions: { insertSpaces: true, tabSize: 2 } };

export function commentsIn(json: string): string[] {
  const comments: string[] = [];
  visit(json, { onComment: (offset, length) => void comments.push(json.slice(offset, offset + length)) });
  return comments;
}

/** The text for `file` with this content, as `versionedJson` gives it, and with the comments that the file has. */
export function updatedJson(file: string, content: object): string {
  const plain = versionedJson(content);
  let text = readTextOr('', file);
  const comments = commentsIn(text);
  if (!comments.length) return plain;
  const errors: ParseError[] = [];
  const current = parse(text, errors, { allowTrailingComma: true });
  if (errors.length) return plain;

  const update = (path: JSONPath, from: unknown, to: unknown): void => {
    if (isDeepStrictEqual(from, to)) return;
    if (from instanceof Object && to instanceof Object && Array.isArray(from) === Array.isArray(to)) {
      // What goes is removed last, and from the end, so that the places of the others hold.
      for (const key of new Set([...Object.keys(to), ...Object.keys(from).reverse()]))
        update([...path, Array.isArray(to) ? Number(key) : key], Object(from)[key], Object(to)[key]);
    } else text = applyEdits(text, modify(text, path, to, STYLE));
  };
  const wanted = JSON.parse(plain);
  update([], current, wanted);
  // The library removes a value together with the comments around it, and can leave a stray comma.
  const isSound = isDeepStrictEqual(parse(text, errors, { allowTrailingComma: true }), wanted) && !errors.length;
  return withComments(isSound ? text : plain, comments);
}
