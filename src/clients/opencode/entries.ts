import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { BridgeError } from '../../base/errors.js';
import { lineOf } from '../../base/files.js';
import { isObject, type JsonObject } from '../../base/json.js';
import { LIMITS } from '../../base/limits.js';
import { SECOND } from '../../base/time.js';
import type { Context } from '../../set-up/context.js';
import {
  insertProperty,
  nodeAt,
  removeProperty,
  replaceSource,
  sourceOf,
  spell,
  valueAt,
} from '../../set-up/jsonc-edit.js';
import { programOf } from '../../set-up/program.js';
import { providerEntry } from './config.js';

/** One step for each property that we added or changed, oldest first. */
export const undoSchema = z.array(
  z.object({
    path: z.array(z.string()),
    /** The source of the value that we replaced. */
    replaced: z.string().optional(),
    /** The source of the empty object that we added the property to. */
    emptyParent: z.string().optional(),
  }),
);
export type Undo = z.output<typeof undoSchema>;

/** The user has OpenCode fill this value in. */
const PLACEHOLDER = /^"?\{(?:env|file):/;

/** The values that have to be ours. Any other is only a default, and a user's own choice stays. */
const OURS = new Set([
  'npm',
  'baseURL',
  'type',
  'command',
  'HYPERAGENT_PROFILE',
  'HYPERAGENT_COOKIES_FILE',
  'XDG_CONFIG_HOME',
  'NODE_EXTRA_CA_CERTS',
]);

export function entriesFor(context: Context): JsonObject {
  const { name, settings } = context;
  const { node, mcp, environment } = programOf(settings);
  const server = {
    type: 'local',
    command: [node, mcp],
    ...(Object.keys(environment).length && { environment }),
    enabled: true,
    timeout: (LIMITS.runSeconds + 60) * SECOND,
  };
  return { provider: { [name]: providerEntry(context) }, mcp: { [name]: server } };
}

/** Merges our entries into a configuration, and extends `earlier` with what undoes that. */
export function addEntries(original: string, entries: JsonObject, earlier: Undo): { text: string; undo: Undo } {
  let text = original;
  const undo = [...earlier];
  const remember = (step: Undo[number]): void => {
    const isCovered = undo.some(
      ({ path }) => path.every((key, at) => key === step.path[at]) && (path.length > 1 || step.path.length === 1),
    );
    if (!isCovered) undo.push(step);
  };

  const merge = (path: string[], wanted: JsonObject): void => {
    for (const [key, value] of Object.entries(wanted)) {
      const place = [...path, key];
      const node = nodeAt(text, place);
      if (!node) {
        const parent = nodeAt(text, path);
        remember({ path: place, ...(parent && !parent.children?.length && { emptyParent: sourceOf(text, parent) }) });
        // "provider" and "mcp" are shared with others, so they are added empty and then filled.
        text = insertProperty(text, path, key, path.length ? value : {});
        if (!path.length) merge(place, value as JsonObject);
      } else if (isObject(value)) {
        if (node.type !== 'object') throw notAnObject(text, node.offset, place.join('.'));
        merge(place, value);
      } else if (mustChange(key, valueAt(text, place), value) && !PLACEHOLDER.test(sourceOf(text, node))) {
        remember({ path: place, replaced: sourceOf(text, node) });
        text = replaceSource(text, node, spell(text, value, place.length));
      }
    }
  };

  const root = nodeAt(text, []);
  if (root?.type !== 'object') throw notAnObject(text, root?.offset ?? 0, 'the configuration');
  merge([], entries);
  return { text, undo };
}

function mustChange(key: string, current: unknown, wanted: unknown): boolean {
  if (key === 'timeout') return !(Number(current) >= Number(wanted));
  // The list that 0.1.0 wrote.
  if (key === 'input') return isDeepStrictEqual(current, ['text', 'image']);
  return OURS.has(key) && !isDeepStrictEqual(current, wanted);
}

function notAnObject(text: string, offset: number, what: string): BridgeError {
  const cause = PLACEHOLDER.test(text.slice(offset, offset + 10))
    ? 'is a placeholder, so our entries belong where it points'
    : 'is not an object';
  return new BridgeError('command_failed', `line ${lineOf(text, offset)}: ${what} ${cause}`, '');
}

export function removeEntries(installed: string, undo: Undo): string {
  let text = installed;
  for (const { path, replaced, emptyParent } of undo.toReversed()) {
    const node = nodeAt(text, path);
    if (!node) continue;
    if (replaced !== undefined) text = replaceSource(text, node, replaced);
    else if (path.length > 1 || isBlank(sourceOf(text, node))) text = removeProperty(text, path);
    const parent = nodeAt(text, path.slice(0, -1));
    const squeezed = (source: string): string => source.replace(/\s+/g, '');
    if (parent && emptyParent && squeezed(sourceOf(text, parent)) === squeezed(emptyParent)) {
      text = replaceSource(text, parent, emptyParent);
    }
  }
  return text;
}

function isBlank(objectSource: string): boolean {
  return /^\{\s*\}$/.test(objectSource);
}
