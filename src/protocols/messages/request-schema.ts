import { z } from 'zod';
import { LIMITS } from '../../base/limits.js';
import { formatSchema, jsonObject, listOf, messageList, stopSequence, toolName, unsupported } from '../wire.js';

const text = z.string().nullish();
const textBlock = z.object({ type: z.literal('text'), text: z.string() });

const sourceSchema = z.discriminatedUnion('type', [
  z.object({ type: z.enum(['base64', 'text']), media_type: z.string(), data: z.string() }),
  z.object({ type: z.literal('content'), content: z.union([z.string(), listOf(jsonObject)]) }),
  z.object({ type: z.enum(['url', 'file']), url: text, file_id: text }),
]);

export const BLOCK_SCHEMAS = {
  text: textBlock,
  file: z.object({ source: sourceSchema, title: text, context: text }),
  tool_use: z.object({ id: text, name: toolName, input: jsonObject.nullish() }),
  tool_result: z.object({
    tool_use_id: text,
    is_error: z.boolean().nullish(),
    status: z.enum(['completed', 'failed'], "a call that is still running can't be waited for").nullish(),
    content: z.union([z.string(), listOf(jsonObject)]).nullish(),
  }),
  search_result: z.object({ source: text, title: text, content: listOf(textBlock) }),
  compaction: z.object({ content: text, encrypted_content: text, tool_changes: listOf(jsonObject).nullish() }),
  toolChange: z.object({ tool: z.object({ type: z.string(), name: text, definition: jsonObject.nullish() }) }),
};

export const messageSchema = z
  .object({
    role: z.enum(['user', 'assistant', 'system']),
    content: z.union([z.string(), listOf(jsonObject)], 'expected a string or a list of blocks').nullish(),
    clear_at: z.enum(['never', 'next_user_message']).nullish(),
    output_config: z.object({ effort: text }).nullish(),
  })
  .refine(({ content, output_config }) => content != null || output_config, {
    path: ['content'],
    error: 'expected a string or a list of blocks',
  });

/** Unknown fields pass unread. What would make the answer wrong if it were ignored is refused. */
export const requestSchema = z.object({
  model: z.string(),
  messages: messageList,
  system: z.union([z.string(), listOf(textBlock)], 'expected a string or a list of text blocks').nullish(),
  max_tokens: z.coerce.number().nullish(),
  stream: z.boolean().nullish(),
  tools: listOf(jsonObject).nullish(),
  tool_choice: z.unknown().optional(),
  stop_sequences: listOf(stopSequence, LIMITS.stopSequences).nullish(),
  thinking: z.object({ type: text }).nullish(),
  output_config: z.object({ effort: z.unknown().optional(), format: formatSchema.nullish() }).nullish(),
  output_format: formatSchema.nullish(),
  thread: z.unknown().optional(),
  compaction: unsupported('no compaction block can be made here; ask for a summary in a message'),
});
