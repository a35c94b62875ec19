import { z } from 'zod';
import { BridgeError } from '../base/errors.js';
import { exactJson } from '../base/exact-json.js';
import { isObject, type JsonObject } from '../base/json.js';
import { LIMITS } from '../base/limits.js';
import { type Conversation, type Part, textsOf } from '../conversation/conversation.js';

// What the three protocols read alike.

export function badRequest(reason: string): BridgeError {
  return new BridgeError('bad_request', `${reason}.`, 'Correct the request; nothing was sent.');
}

/** For an item, block or tool that would otherwise be lost on the way to the model. */
export function notSupported(
  place: PropertyKey[],
  what: string,
  advice = 'Leave it out, or send it as text',
): BridgeError {
  const reason = `${z.core.toDotPath(place)}: ${what} is not supported.`;
  return new BridgeError('bad_request', reason, `${advice}; nothing was sent.`);
}

export function typeName(type: unknown): string {
  return `the type ${JSON.stringify(String(type).slice(0, 80))}`;
}

export function assistantText(parts: Part[], place: PropertyKey[]): string {
  const texts = textsOf(parts);
  if (texts.length === parts.length) return texts.join('');
  throw notSupported(place, "an image or file in an assistant's message", "Send it in a user's message");
}

/** What a hosted tool did in an earlier reply. Only another provider could read the encrypted parts. */
export function hostedRecord(record: JsonObject): string {
  return exactJson(record, (key) => key.startsWith('encrypted_'));
}

/** A history has hundreds of messages, so each schema is compiled when it is first used. */
const compiled = new WeakMap<z.ZodType, z.ZodType>();

export function parseAt<T>(place: PropertyKey[], schema: z.ZodType<T>, value: unknown): T {
  if (!compiled.has(schema)) compiled.set(schema, z.compile(schema));
  const parsed = (compiled.get(schema) as z.ZodType<T>).safeParse(value);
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

const namedSchema = { schema: jsonObject.nullish(), description: z.string().nullish() };

/** As Responses and Messages write it. Chat Completions puts the schema one level down. */
export const formatSchema = z
  .object({
    type: z.enum(['text', 'json_object', 'json_schema']),
    ...namedSchema,
    json_schema: z.object(namedSchema).nullish(),
  })
  .transform((format): Conversation['format'] => {
    if (format.type === 'text') return undefined;
    const { schema, description } = format.json_schema ?? format;
    const described = [description, schema?.description].filter(Boolean).join('\n');
    return { schema: { ...(schema ?? { type: 'object' }), ...(description && { description: described }) } };
  });
