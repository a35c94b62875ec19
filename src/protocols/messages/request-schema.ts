import { z } from 'zod';
import { LIMITS } from '../../base/limits.js';
import { formatSchema, jsonObject, listOf, messageList, stopSequence, toolName } from '../wire.js';

const text = z.string().nullish();
const textBlock = z.object({ type: z.literal('text'), text: z.string() });

const sourceSchema = z.discriminatedUnion('type', [
  z.object({ type: z.enum(['base64', 'text']), media_type: z.string(), data: z.string() }),
  z.object({ type: z.literal('content'), content: z.union([z.string(), listOf(textBlock)]) }),
  z.object({ type: z.enum(['url', 'file']), url: text, file_id: text }),
]);

/** Blocks of any other type, such as thinking or a hosted tool's call, hold nothing that the model needs. */
export const BLOCK_SCHEMAS = {
  text: textBlock,
  file: z.object({ source: sourceSchema, title: text }),
  tool_use: z.object({ id: text, name: toolName, input: jsonObject.nullish() }),
  tool_result: z.object({
    tool_use_id: text,
    is_error: z.boolean().nullish(),
    content: z.union([z.string(), listOf(jsonObject)]).nullish(),
  }),
  search_result: z.object({ source: text, title: text, content: listOf(textBlock) }),
};

export const messageSchema = z.object({
  role: z.enum(['user', 'assistant', 'system']),
  content: z.union([z.string(), listOf(jsonObject)], 'expected a string or a list of blocks'),
});

/** Unknown fields pass unread. */
export const requestSchema = z.object({
  model: z.string(),
  messages: messageList,
  system: z.union([z.string(), listOf(textBlock)], 'expected a string or a list of text blocks').nullish(),
  max_tokens: z.number().nullish(),
  stream: z.boolean().nullish(),
  tools: listOf(
    z.object({ type: text, name: toolName.nullish(), description: text, input_schema: jsonObject.nullish() }),
  ).nullish(),
  tool_choice: z.unknown().optional(),
  stop_sequences: listOf(stopSequence, LIMITS.stopSequences).nullish(),
  thinking: z.object({ type: text }).nullish(),
  output_config: z.object({ effort: z.unknown().optional(), format: formatSchema.nullish() }).nullish(),
  output_format: formatSchema.nullish(),
});
