import { exactJson, parseExact } from '../base/exact-json.js';
import { isObject, measureJson } from '../base/json.js';
import { wellFormedJson } from '../base/well-formed.js';
import type { Tool, ToolCall } from './conversation.js';
import { TOOL_PREFIX } from './markers.js';
import type { WrittenCall } from './read-reply.js';
import type { SchemaChecker } from './schema/checker.js';
import { coerce } from './schema/coerce.js';

export interface CallProblem {
  /** In words for the model. */
  problem: string;
  isUnknownTool?: true;
}

/** Returns the call under its real name, or what is wrong with it. */
export function checkCall({ json, texts }: WrittenCall, tools: Tool[], checker: SchemaChecker): ToolCall | CallProblem {
  const excess = measureJson(json).excess;
  if (excess) return { problem: `A call's JSON ${excess}.` };
  const written = parseExact(wellFormedJson(json));
  if (!isObject(written)) return { problem: "A call's JSON is not one valid, complete object." };
  const { name, arguments: given = {}, ...strays } = written;
  const tool = tools.find((candidate) => TOOL_PREFIX + candidate.name === name);
  if (!tool) {
    const offered = tools.map((candidate) => TOOL_PREFIX + candidate.name).join(', ') || 'none';
    return {
      problem: `There is no tool ${JSON.stringify(name)?.slice(0, 100)}. The tools are: ${offered}.`,
      isUnknownTool: true,
    };
  }
  const inline = coerce(given ?? {}, { type: 'object' });
  // Arguments beside "arguments" would be lost without a word.
  const misplaced = Object.keys(strays).some((key) => key !== 'id' && key !== 'type');
  if (!isObject(inline) || misplaced)
    return { problem: `The call of ${name} needs all its arguments in an "arguments" object.` };

  const { value, faults } = checker.check({ ...inline, ...Object.fromEntries(texts) }, tool.parameters);
  if (faults.length) return { problem: `The arguments of ${name} don't fit its schema. ${faults.join(' ')}` };
  return { name: tool.name, arguments: exactJson(value) };
}
