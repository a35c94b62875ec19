import { z } from 'zod';
import { exactJson } from '../../base/exact-json.js';
import { LIMITS } from '../../base/limits.js';
import { formatSchema, jsonObject, listOf, messageList, stopSequence, toolName, unsupported } from '../wire.js';

const textPart = z.object({ type: z.literal('text'), text: z.string() });

const partSchema = z.discriminatedUnion('type', [
  textPart,
  z.object({ type: z.literal('refusal'), refusal: z.string() }),
  z.object({ type: z.literal('image_url'), image_url: z.union([z.string(), z.object({ url: z.string() })]) }),
  z.object({
    type: z.literal('file'),
    file: z.object({ file_data: z.string().nullish(), file_id: z.string().nullish(), filename: z.string().nullish() }),
  }),
  // A client that spells its tools as Anthropic does spells these that way too.
  z.looseObject({ type: z.enum(['tool_use', 'tool_result', 'image', 'document']) }),
  // Some clients echo our reasoning as a part.
  z.object({ type: z.enum(['reasoning', 'thinking', 'redacted_thinking']) }),
]);

const content = z.union(
  [z.string(), listOf(partSchema)],
  'expected a string, or a list of text, image_url and file parts',
);

const text = z.string().nullish();

const callSchema = z.union(
  [
    z.object({
      id: text,
      function: z.object({
        name: toolName,
        arguments: z.union([z.string(), jsonObject.transform((value) => exactJson(value))]).nullish(),
      }),
    }),
    z.object({ id: text, custom: z.object({ name: toolName, input: z.string() }) }),
  ],
  'expected function with a name and arguments, or custom with a name and input',
);

export const messageSchema = z.discriminatedUnion(
  'role',
  [
    z.object({ role: z.enum(['system', 'developer', 'user']), content, name: text }),
    z.object({
      role: z.literal('assistant'),
      content: content.nullish(),
      name: text,
      refusal: text,
      tool_calls: listOf(callSchema).nullish(),
      function_call: unsupported('use tool_calls instead'),
      audio: unsupported('audio is not supported; send its transcript'),
    }),
    z.object({ role: z.literal('tool'), tool_call_id: text, content: content.nullish() }),
  ],
  'expected system, developer, user, assistant or tool',
);

/** Unknown fields pass unread. What would make the answer wrong if it were ignored is refused. */
export const requestSchema = z.object({
  model: z.string(),
  messages: messageList,
  system: z.union([z.string(), listOf(textPart).transform((parts) => parts.map(({ text }) => text))]).nullish(),
  reasoning_effort: z.unknown().optional(),
  stream: z.boolean().nullish(),
  stream_options: z.object({ include_usage: z.boolean().nullish() }).nullish(),
  tools: listOf(jsonObject).nullish(),
  tool_choice: z.unknown().optional(),
  parallel_tool_calls: z.boolean().nullish(),
  stop: z.union([stopSequence, listOf(stopSequence, LIMITS.stopSequences)]).nullish(),
  n: z.literal(1, 'only 1 is supported, since each choice would be a billed turn').nullish(),
  response_format: formatSchema.nullish(),
  logprobs: z.literal(false, 'Hyperagent gives no log probabilities').nullish(),
  modalities: listOf(z.literal('text', 'only text can be produced')).nullish(),
  functions: unsupported('use tools instead'),
  function_call: unsupported('use tool_choice instead'),
  web_search_options: jsonObject.nullish(),
});

export type WirePart = z.output<typeof partSchema>;
