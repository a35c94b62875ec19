import { z } from 'zod';
import { isObject } from '../../base/json.js';
import { LIMITS } from '../../base/limits.js';
import {
  formatSchema,
  functionSchema,
  jsonObject,
  listOf,
  messageList,
  stopSequence,
  toolName,
  unsupported,
} from '../wire.js';

const partSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('text'), text: z.string() }),
  z.object({ type: z.literal('refusal'), refusal: z.string() }),
  z.object({ type: z.literal('image_url'), image_url: z.union([z.string(), z.object({ url: z.string() })]) }),
  z.object({
    type: z.literal('file'),
    file: z.object({ file_data: z.string().nullish(), file_id: z.string().nullish(), filename: z.string().nullish() }),
  }),
  // Some clients echo our reasoning as a part.
  z.object({ type: z.enum(['reasoning', 'thinking', 'redacted_thinking']) }),
]);

const content = z.union(
  [z.string(), listOf(partSchema)],
  'expected a string, or a list of text, image_url and file parts',
);

const callSchema = z.object({
  id: z.string().nullish(),
  function: z.object({
    name: toolName,
    arguments: z.union([z.string(), jsonObject.transform((value) => JSON.stringify(value))]).nullish(),
  }),
});

export const messageSchema = z.discriminatedUnion(
  'role',
  [
    z.object({ role: z.enum(['system', 'developer', 'user']), content }),
    z.object({ role: z.literal('assistant'), content: content.nullish(), tool_calls: listOf(callSchema).nullish() }),
    z.object({ role: z.literal('tool'), tool_call_id: z.string().nullish(), content: content.nullish() }),
  ],
  'expected system, developer, user, assistant or tool',
);

/** Nested under `function`, or flat as in the other protocols. A hosted tool has a type of its own, and is left out. */
const toolSchema = z.preprocess((tool) => {
  if (!isObject(tool) || tool.function) return Object(tool).function ?? tool;
  const isHosted = typeof tool.type === 'string' && tool.type !== 'function' && tool.type !== 'custom';
  return isHosted ? null : { ...tool, parameters: tool.parameters ?? tool.input_schema };
}, functionSchema.nullable());

/** Unknown fields pass unread. What would make the answer wrong if it were ignored is refused. */
export const requestSchema = z.object({
  model: z.string(),
  messages: messageList,
  stream: z.boolean().nullish(),
  stream_options: z.object({ include_usage: z.boolean().nullish() }).nullish(),
  tools: listOf(toolSchema).nullish(),
  tool_choice: z.unknown().optional(),
  parallel_tool_calls: z.boolean().nullish(),
  stop: z.union([stopSequence, listOf(stopSequence, LIMITS.stopSequences)]).nullish(),
  n: z.literal(1, 'only 1 is supported, since each choice would be a billed turn').nullish(),
  response_format: formatSchema.nullish(),
  logprobs: z.literal(false, 'Hyperagent gives no log probabilities').nullish(),
  modalities: listOf(z.literal('text', 'only text can be produced')).nullish(),
  functions: unsupported('use tools instead'),
  function_call: unsupported('use tool_choice instead'),
  web_search_options: unsupported("the agent's web search is switched off"),
});

export type WirePart = z.output<typeof partSchema>;
