import { isObject, type JsonObject } from '../../base/json.js';
import { LIMITS } from '../../base/limits.js';
import type { Tool } from '../../conversation/conversation.js';
import { type DeclaredSearch, isSearch, readSearch } from '../search.js';
import { type DeclaredTool, readTool } from '../tools.js';
import { badRequest, parseAt } from '../wire.js';
import { namespaceSchema, referenceSchema } from './request-schema.js';

interface Entry extends DeclaredTool {
  namespace: string | undefined;
  isOffered: boolean;
}

interface WireName {
  name?: string | null;
  namespace?: string | null;
}

/** The client's tools, which items of the input can add to and withdraw. */
export class ToolSet {
  hosted: DeclaredSearch = {};
  readonly #entries = new Map<string, Entry>();

  /** A tool that is declared again replaces the earlier one. */
  add(tools: JsonObject[], place: PropertyKey[], namespace?: { name: string; description?: string | null }): void {
    for (const [at, given] of tools.entries()) {
      if (isObject(given.reference)) this.#offer(given.reference, [...place, at], true);
      else if (isSearch(given.type)) this.hosted = readSearch(given, [...place, at]);
      else if (given.type === 'namespace') {
        const { tools: members, ...inner } = parseAt([...place, at], namespaceSchema, given);
        this.add(members ?? [], [...place, at, 'tools'], inner);
      } else {
        // A namespace's description is given once, with its first tool.
        const about = namespace?.description && at === 0 ? ` (${namespace.description})` : '';
        const declared = readTool(given, [...place, at], namespace && `Part of ${namespace.name}${about}.`);
        if (!declared) continue;
        const key = keyOf({ name: declared.tool.name, namespace: namespace?.name });
        this.#entries.set(key, { ...declared, namespace: namespace?.name, isOffered: true });
        if (this.#entries.size > LIMITS.listItems) throw badRequest(`tools: there are more than ${LIMITS.listItems}`);
      }
    }
  }

  remove(references: JsonObject[], place: PropertyKey[]): void {
    for (const [at, reference] of references.entries()) this.#offer(reference, [...place, at], false);
  }

  removeAll(): void {
    this.hosted = {};
    for (const entry of this.#entries.values()) entry.isOffered = false;
  }

  #offer(given: JsonObject, place: PropertyKey[], isOffered: boolean): void {
    const reference = parseAt(place, referenceSchema, given);
    if (isSearch(reference.type) && !isOffered) this.hosted = {};
    const entries =
      reference.type === 'namespace'
        ? [...this.#entries.values()].filter(({ namespace }) => namespace === reference.name)
        : [this.#entries.get(keyOf(reference))];
    for (const entry of entries) if (entry) entry.isOffered = isOffered;
  }

  /** The model knows no namespaces. A name gets its namespace in front only where it would be taken twice. */
  flatten(): FlatTools {
    const uses = new Map<string, number>();
    for (const { tool } of this.#entries.values()) uses.set(tool.name, (uses.get(tool.name) ?? 0) + 1);
    const nameOf = ({ tool: { name }, namespace }: Entry): string =>
      namespace && uses.get(name) !== 1 ? `${namespace}__${name}` : name;
    const offered = [...this.#entries.values()].filter(({ isOffered }) => isOffered);
    const byFlatName = new Map(offered.map((entry) => [nameOf(entry), entry]));
    return {
      offered: offered.map((entry) => ({ ...entry.tool, name: nameOf(entry) })),
      flatName: (wire) => {
        const entry = this.#entries.get(keyOf(wire));
        return entry ? nameOf(entry) : String(wire.name);
      },
      declared: (flatName) => byFlatName.get(flatName) as Entry,
    };
  }
}

export interface FlatTools {
  offered: Tool[];
  flatName(wire: WireName): string;
  declared(flatName: string): Entry;
}

function keyOf({ name, namespace }: WireName): string {
  return JSON.stringify([namespace || null, name]);
}
