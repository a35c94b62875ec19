// Tools and `tool_choice`. Clients mix the spellings of the three protocols, so one reader takes them all.

import { z } from 'zod';
import { exactJson } from '../base/exact-json.js';
import { isObject, type JsonObject } from '../base/json.js';
import type { Conversation, Tool, ToolCall } from '../conversation/conversation.js';
import { type DeclaredSearch, isSearch } from './search.js';
import { badRequest, jsonObject, listOf, notSupported, parseAt, toolName, typeName } from './wire.js';

/** Tools that a provider would run on its own servers. They are no local tools, and all but the search are left out. */
const HOSTED =
  /^(?:web_search|web_fetch|file_search|code_interpreter|code_execution|image_generation|mcp|advisor|tool_search|clock|programmatic_tool_calling)/;
const FREEFORM_PARAMETERS = { type: 'object', properties: { input: { type: 'string' } }, required: ['input'] };

const text = z.string().nullish();
const grammarSchema = z.object({ syntax: text, definition: text });
const toolSchema = z.object({
  name: toolName,
  description: text,
  parameters: jsonObject.nullish(),
  input_schema: jsonObject.nullish(),
  input_examples: listOf(z.unknown()).nullish(),
  output_schema: jsonObject.nullish(),
  format: grammarSchema.extend({ grammar: grammarSchema.nullish() }).nullish(),
});

export interface DeclaredTool {
  tool: Tool;
  /** It takes raw text, which the model gives as the argument `input`. */
  isFreeform: boolean;
}

/** Undefined for a hosted tool. `remark` is added to the description. */
export function readTool(given: JsonObject, place: PropertyKey[], remark?: string): DeclaredTool | undefined {
  const type = given.type ?? 'function';
  if (type !== 'function' && type !== 'custom') {
    if (HOSTED.test(String(type)) && given.execution !== 'client') return undefined;
    throw notSupported(
      place,
      `a tool of ${typeName(type)}`,
      'Declare it as an ordinary tool, with a name and a schema',
    );
  }
  const nested = given[type];
  const fields = isObject(nested) ? parseAt([...place, type], toolSchema, nested) : parseAt(place, toolSchema, given);
  const schema = fields.parameters ?? fields.input_schema;
  // To Anthropic, `custom` is an ordinary tool with a schema.
  const isFreeform = type === 'custom' && !schema;
  const grammar = fields.format?.grammar ?? fields.format;
  const paragraphs = [
    fields.description,
    remark,
    isFreeform && 'Give its raw text as the argument input, in a text block.',
    grammar?.definition && `It has to follow this ${grammar.syntax ?? ''} grammar:\n${grammar.definition}`,
    fields.input_examples?.length && `Examples of its arguments: ${exactJson(fields.input_examples)}`,
    fields.output_schema && `The schema of its result: ${exactJson(fields.output_schema)}`,
  ];
  const parameters = isFreeform ? FREEFORM_PARAMETERS : (schema ?? { type: 'object', properties: {} });
  return { tool: { name: fields.name, description: paragraphs.filter(Boolean).join('\n\n'), parameters }, isFreeform };
}

export function freeformArguments(input: string): string {
  return JSON.stringify({ input });
}

export function freeformInput(call: ToolCall): string {
  return JSON.parse(call.arguments).input;
}

const choiceSchema = z.object({
  type: z.string().nullish(),
  mode: z.string().nullish(),
  name: toolName.nullish(),
  function: z.object({ name: toolName }).nullish(),
  custom: z.object({ name: toolName }).nullish(),
  tools: listOf(z.unknown()).nullish(),
  allowed_tools: z.unknown().optional(),
});

/** `tools` are the local ones. A demand for any hosted tool but the search is refused. */
export function chooseTools(
  tools: Tool[],
  given: unknown,
  hosted: DeclaredSearch,
): Pick<Conversation, 'tools' | 'choice' | 'mustSearch'> & DeclaredSearch {
  if (new Set(tools.map(({ name }) => name)).size < tools.length)
    throw badRequest('tools: two tools have the same name');
  const read = (value: unknown): z.output<typeof choiceSchema> =>
    parseAt(['tool_choice'], choiceSchema, typeof value === 'string' ? { type: value } : (value ?? {}));
  const nameIn = (choice: z.output<typeof choiceSchema>): string | null | undefined =>
    (choice.function ?? choice.custom ?? choice).name;
  const wanted = read(given);
  if (wanted.type === 'allowed_tools') {
    const { mode, tools: listed } = wanted.allowed_tools ? read(wanted.allowed_tools) : wanted;
    const allowed = new Set(listed?.map((tool) => nameIn(read(tool))));
    return chooseTools(
      tools.filter(({ name }) => allowed.has(name)),
      mode,
      listed?.some((tool) => isSearch(read(tool).type)) ? hosted : {},
    );
  }
  const name = nameIn(wanted);
  const mode = (wanted.type ?? wanted.mode ?? 'auto').toLowerCase() || 'auto';
  if (mode === 'none') return { tools: [], choice: 'auto' };
  if (name && tools.some((tool) => tool.name === name)) return { ...hosted, tools, choice: { name } };
  if (!name && mode === 'auto') return { ...hosted, tools, choice: 'auto' };
  const wantsAny = !name && ['required', 'any', 'tool', 'function'].includes(mode);
  if (wantsAny && tools.length) return { ...hosted, tools, choice: 'required' };
  if (hosted.search && (wantsAny || isSearch(name ?? mode)))
    return { ...hosted, tools, choice: 'auto', mustSearch: true };
  throw badRequest(
    `tool_choice asks for ${JSON.stringify((name ?? mode).slice(0, 80))}, but no such tool is in tools, or it is a hosted one that can't run here`,
  );
}
