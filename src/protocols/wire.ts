import { z } from 'zod';
import { BridgeError } from '../base/errors.js';
import { isObject, type JsonObject } from '../base/json.js';
import { LIMITS } from '../base/limits.js';
import type { Conversation, Tool } from '../conversation/conversation.js';

// What the three protocols read alike.

export function badRequest(reason: string): BridgeError {
  return new BridgeError('bad_request', `${reason}.`, 'Correct the request; nothing was sent.');
}

export function parseAt<T>(place: PropertyKey[], schema: z.ZodType<T>, value: unknown): T {
  const parsed = schema.safeParse(value);
  if (parsed.success) return parsed.data;
  const [{ path, message }] = parsed.error.issues as [z.core.$ZodIssue];
  throw badRequest(`${z.core.toDotPath([...place, ...path]) || 'The body'}: ${message}`);
}

/** The length is checked first: a fault for each of a million items would take seconds and gigabytes. */
export const listOf = <Item extends z.ZodType>(
  item: Item,
  most: number = LIMITS.listItems,
): z.ZodType<z.output<Item>[]> =>
  z
    .array(z.unknown())
    .max(most)
    .pipe(z.array(item) as z.ZodType<z.output<Item>[], unknown[]>);

export const unsupported = (advice: string): z.ZodType => z.never(advice).nullish();
export const toolName = z.string().min(1).max(256);
export const jsonObject = z.custom<JsonObject>(isObject, 'expected an object');
export const stopSequence = z.string().max(1000);
export const messageList = z.array(z.unknown()).min(1, 'at least one message is needed').max(LIMITS.messages);

export const functionSchema = z.object({
  name: toolName,
  description: z.string().nullish(),
  parameters: jsonObject.nullish(),
});

export function toolOf({ name, description, parameters }: z.output<typeof functionSchema>): Tool {
  return { name, description: description ?? '', parameters: parameters ?? { type: 'object', properties: {} } };
}

const choiceSchema = z.object({
  type: z.string().nullish(),
  mode: z.string().nullish(),
  name: toolName.nullish(),
  function: z.object({ name: toolName }).nullish(),
  tools: listOf(z.unknown()).nullish(),
  allowed_tools: z.unknown().optional(),
});

/**
 * Reads `tool_choice` in the spelling of any of the protocols, since clients mix them. `tools` are those that we can
 * offer: a hosted tool is not among them, so a demand for one is refused.
 */
export function chooseTools(tools: Tool[], given: unknown): Pick<Conversation, 'tools' | 'choice'> {
  if (new Set(tools.map(({ name }) => name)).size < tools.length)
    throw badRequest('tools: two tools have the same name');
  const read = (value: unknown): z.output<typeof choiceSchema> =>
    parseAt(['tool_choice'], choiceSchema, typeof value === 'string' ? { type: value } : (value ?? {}));
  const nameIn = (choice: z.output<typeof choiceSchema>): string | null | undefined =>
    choice.function?.name ?? choice.name;
  const wanted = read(given);
  if (wanted.type === 'allowed_tools') {
    const { mode, tools: listed } = wanted.allowed_tools ? read(wanted.allowed_tools) : wanted;
    const allowed = new Set(listed?.map((tool) => nameIn(read(tool))));
    return chooseTools(
      tools.filter(({ name }) => allowed.has(name)),
      mode,
    );
  }
  const [name, mode] = [nameIn(wanted), (wanted.type ?? wanted.mode ?? 'auto').toLowerCase() || 'auto'];
  if (mode === 'none') return { tools: [], choice: 'auto' };
  if (name && tools.some((tool) => tool.name === name)) return { tools, choice: { name } };
  if (!name && mode === 'auto') return { tools, choice: 'auto' };
  if (!name && ['required', 'any', 'tool', 'function'].includes(mode) && tools.length)
    return { tools, choice: 'required' };
  throw badRequest(
    `tool_choice asks for ${JSON.stringify((name ?? mode).slice(0, 80))}, but no such local tool is in tools, and hosted tools can't run here`,
  );
}

/** As Responses and Messages write it. Chat Completions puts the schema one level down. */
export const formatSchema = z
  .object({
    type: z.enum(['text', 'json_object', 'json_schema']),
    schema: jsonObject.nullish(),
    json_schema: z.object({ schema: jsonObject.nullish() }).nullish(),
  })
  .transform(({ type, schema, json_schema }): Conversation['format'] =>
    type === 'text' ? undefined : { schema: json_schema?.schema ?? schema ?? { type: 'object' } },
  );
