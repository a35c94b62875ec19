import { isObject, type JsonObject } from '../../base/json.js';
import { LIMITS } from '../../base/limits.js';
import type { Tool } from '../../conversation/conversation.js';
import { badRequest, parseAt, toolOf } from '../wire.js';
import { toolSchema } from './request-schema.js';

const FREEFORM_PARAMETERS = { type: 'object', properties: { input: { type: 'string' } }, required: ['input'] };

/** A tool as the client knows it. */
export interface WireTool {
  name: string;
  namespace: string | undefined;
  /** It takes raw text, which the model gives as the argument `input`. */
  isFreeform: boolean;
}

/** The client's tools under flat names. A name gets its namespace in front only where it would be taken twice. */
export class ToolNames {
  readonly tools: Tool[] = [];
  readonly #byFlatName = new Map<string, WireTool>();
  readonly #flatNames = new Map<string, string>();

  constructor(given: JsonObject[]) {
    const found = given.flatMap((tool, at) => readTool(tool, ['tools', at]));
    if (found.length > LIMITS.listItems) throw badRequest(`tools: there are more than ${LIMITS.listItems}`);
    // Codex sends its tools anew when they change, and the later ones hold.
    const unique = [...new Map(found.map((entry) => [keyOf(entry.wire), entry])).values()];
    const uses = new Map<string, number>();
    for (const { wire } of unique) uses.set(wire.name, (uses.get(wire.name) ?? 0) + 1);
    for (const { wire, tool } of unique) {
      const name = wire.namespace && uses.get(wire.name) !== 1 ? `${wire.namespace}__${wire.name}` : wire.name;
      this.tools.push({ ...tool, name });
      this.#byFlatName.set(name, wire);
      this.#flatNames.set(keyOf(wire), name);
    }
  }

  flatName(tool: { name: string; namespace?: string | null }): string {
    return this.#flatNames.get(keyOf(tool)) ?? tool.name;
  }

  wireTool(flatName: string): WireTool {
    return this.#byFlatName.get(flatName) as WireTool;
  }
}

function keyOf({ name, namespace }: { name: string; namespace?: string | null }): string {
  return JSON.stringify([namespace || null, name]);
}

/** A hosted tool can't run here, and is left out. */
function readTool(
  given: JsonObject,
  place: PropertyKey[],
  namespace?: { name: string; remark: string },
): { wire: WireTool; tool: Tool }[] {
  const { type, name, description, parameters, format, tools } = parseAt(
    place,
    toolSchema,
    isObject(given.function) ? given.function : given,
  );
  if (!['function', 'custom', 'namespace'].includes(type)) return [];
  if (!name) throw badRequest(`${place.join('.')} has no name`);
  if (type === 'namespace') {
    return (tools ?? []).flatMap((member, at) => {
      // What the namespace says of itself is said once.
      const remark = `Part of ${name}${description && at === 0 ? ` (${description})` : ''}.`;
      return readTool(member, [...place, 'tools', at], { name, remark });
    });
  }
  const isFreeform = type === 'custom';
  const grammar = format?.definition && `It has to follow this ${format.syntax ?? ''} grammar:\n${format.definition}`;
  const freeform = isFreeform && ['Give its raw text as the argument input, in a text block.', grammar];
  const described = [description, namespace?.remark, freeform].flat().filter(Boolean).join('\n\n');
  const tool = toolOf({ name, description: described, parameters: isFreeform ? FREEFORM_PARAMETERS : parameters });
  return [{ wire: { name, namespace: namespace?.name, isFreeform }, tool }];
}
