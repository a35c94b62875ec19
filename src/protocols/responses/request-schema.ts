import { z } from 'zod';
import { LIMITS } from '../../base/limits.js';
import { formatSchema, jsonObject, listOf, toolName, unsupported } from '../wire.js';

const text = z.string().nullish();

const partSchema = z.discriminatedUnion('type', [
  z.object({ type: z.enum(['input_text', 'output_text', 'text']), text: z.string() }),
  z.object({ type: z.literal('encrypted_content'), encrypted_content: z.string() }),
  z.object({ type: z.literal('refusal'), refusal: z.string() }),
  z.object({ type: z.literal('input_image'), image_url: text, file_id: text }),
  z.object({ type: z.literal('input_file'), file_data: text, file_id: text, file_url: text, filename: text }),
]);

const content = z.union(
  [z.string(), listOf(partSchema)],
  'expected a string, or a list of text, input_image and input_file parts',
);
const call = { call_id: text, name: toolName, namespace: text };
const tools = listOf(jsonObject);
const reasoning = z.object({ effort: text }).nullish();
const textOptions = z.object({ format: formatSchema.nullish() }).nullish();

export const ITEM_SCHEMAS = {
  message: z.object({ role: z.enum(['system', 'developer', 'user', 'assistant']), content }),
  function_call: z.object({ ...call, arguments: text }),
  custom_tool_call: z.object({ ...call, input: z.string() }),
  local_shell_call: z.object({ call_id: text, action: jsonObject }),
  output: z.object({ call_id: text, output: content.nullish() }),
  agent_message: z.object({ author: text, content }),
  tools: z.object({ tools }),
  configuration_update: z.object({
    reasoning,
    text: textOptions,
    tools: z.object({ add: tools.nullish(), remove: tools.nullish(), replace: tools.nullish() }).nullish(),
  }),
};

export const namespaceSchema = z.object({ name: toolName, description: text, tools: tools.nullish() });
export const referenceSchema = z.object({ type: z.string(), name: text, namespace: text });

/** Unknown fields pass unread. What would make the answer wrong if it were ignored is refused. */
export const requestSchema = z.object({
  model: z.string(),
  input: z.union([z.string(), listOf(jsonObject, LIMITS.messages)], 'expected a string or a list of items').nullish(),
  instructions: text,
  previous_response_id: text,
  store: z.boolean().nullish(),
  stream: z.boolean().nullish(),
  tools: tools.nullish(),
  tool_choice: z.unknown().optional(),
  parallel_tool_calls: z.boolean().nullish(),
  reasoning,
  text: textOptions,
  background: z.literal(false, 'use the MCP runs for background work').nullish(),
  conversation: unsupported('use previous_response_id, or send the whole history'),
  prompt: unsupported('stored prompts are not kept here; send instructions'),
});

export type WirePart = z.output<typeof partSchema>;
export type WireCallItem = z.output<(typeof ITEM_SCHEMAS)['function_call' | 'custom_tool_call']>;
