import { z } from 'zod';
import { LIMITS } from '../../base/limits.js';

/** The length is checked first: a fault for each of a million items would take seconds and gigabytes. */
const listOf = <Item extends z.ZodType>(item: Item, most: number = LIMITS.listItems): z.ZodType<z.output<Item>[]> =>
  z
    .array(z.unknown())
    .max(most)
    .pipe(z.array(item) as z.ZodType<z.output<Item>[], unknown[]>);

const partSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('text'), text: z.string() }),
  z.object({ type: z.literal('refusal'), refusal: z.string() }),
  z.object({ type: z.literal('image_url'), image_url: z.union([z.string(), z.object({ url: z.string() })]) }),
  // Some clients echo our reasoning as a part.
  z.object({ type: z.enum(['reasoning', 'thinking', 'redacted_thinking']) }),
]);

const content = z.union([z.string(), listOf(partSchema)], 'expected a string, or a list of text and image_url parts');

const toolName = z.string().min(1).max(256);

export const messageSchema = z.discriminatedUnion(
  'role',
  [
    z.object({ role: z.enum(['system', 'developer', 'user']), content }),
    z.object({
      role: z.literal('assistant'),
      content: content.nullish(),
      tool_calls: listOf(
        z.object({ id: z.string(), function: z.object({ name: toolName, arguments: z.string() }) }),
      ).nullish(),
    }),
    z.object({ role: z.literal('tool'), tool_call_id: z.string(), content: content.nullish() }),
  ],
  'expected system, developer, user, assistant or tool',
);

const toolSchema = z.object({
  type: z.literal('function', 'only function tools are supported'),
  function: z.object({
    name: toolName,
    description: z.string().nullish(),
    parameters: z.record(z.string(), z.unknown()).nullish(),
  }),
});

const stopSequence = z.string().max(1000);
const unsupported = (advice: string): z.ZodType => z.never(advice).nullish();

/** Unknown fields pass unread. What would make the answer wrong if it were ignored is refused. */
export const requestSchema = z.object({
  model: z.string(),
  messages: z.array(z.unknown()).min(1, 'at least one message is needed').max(LIMITS.messages),
  stream: z.boolean().nullish(),
  stream_options: z.object({ include_usage: z.boolean().nullish() }).nullish(),
  tools: listOf(toolSchema).nullish(),
  tool_choice: z
    .union(
      [z.enum(['auto', 'none', 'required']), z.object({ function: z.object({ name: toolName }) })],
      'expected auto, none, required or a named function',
    )
    .nullish(),
  parallel_tool_calls: z.boolean().nullish(),
  stop: z.union([stopSequence, listOf(stopSequence, LIMITS.stopSequences)]).nullish(),
  n: z.literal(1, 'only 1 is supported, since each choice would be a billed turn').nullish(),
  response_format: z
    .object({ type: z.literal('text', 'Hyperagent cannot promise JSON; use a tool and tool_choice instead') })
    .nullish(),
  logprobs: z.literal(false, 'Hyperagent gives no log probabilities').nullish(),
  modalities: listOf(z.literal('text', 'only text can be produced')).nullish(),
  functions: unsupported('use tools instead'),
  function_call: unsupported('use tool_choice instead'),
  web_search_options: unsupported("the agent's web search is switched off"),
});

export type WireRequest = z.output<typeof requestSchema>;
export type WireMessage = z.output<typeof messageSchema>;
export type WirePart = z.output<typeof partSchema>;
