import type { CallToolResult, Tool, ToolAnnotations } from '@modelcontextprotocol/sdk/types.js';
import { z } from 'zod';
import { BridgeError } from '../base/errors.js';
import { redact } from '../base/secrets.js';
import type { Bridge } from '../bridge.js';
import type { Control } from '../status/report.js';

export interface ToolContext {
  bridge: Bridge;
  control: Control;
  /** Fires when the host cancels, and when nobody can get the reply any more. */
  signal: AbortSignal;
  wasCancelled(): boolean;
  /** Runs `then` once the reply has gone out, and never if it could not. */
  whenReplied(then: () => void): void;
}

interface Definition<Input extends z.ZodType, Output extends z.ZodObject> {
  name: string;
  /** Hosts send this on every step, so it is short. */
  description: string;
  annotations: ToolAnnotations;
  input: Input;
  /** Ids come first: some hosts show only the start of the text. */
  output: Output;
  run(args: z.output<Input>, context: ToolContext): z.input<Output> | Promise<z.input<Output>>;
}

export interface OwnTool {
  name: string;
  listing(): Tool;
  call(args: unknown, context: ToolContext): Promise<CallToolResult>;
}

export const READS: ToolAnnotations = { readOnlyHint: true, openWorldHint: false };
export const CHANGES: ToolAnnotations = { readOnlyHint: false, destructiveHint: false, openWorldHint: false };
export const DESTROYS: ToolAnnotations = { ...CHANGES, destructiveHint: true, idempotentHint: true };
export const SPENDS: ToolAnnotations = { ...CHANGES, idempotentHint: false, openWorldHint: true };

export function defineTool<Input extends z.ZodType, Output extends z.ZodObject>(
  tool: Definition<Input, Output>,
): OwnTool {
  const { name, description, annotations, input, output } = tool;
  return {
    name,
    listing: () => ({
      name,
      description,
      annotations,
      inputSchema: jsonSchema(input, 'input'),
      outputSchema: jsonSchema(output, 'output'),
    }),
    async call(args, context): Promise<CallToolResult> {
      try {
        const structuredContent = output.parse(await tool.run(parseArguments(input, args), context));
        return { structuredContent, content: [{ type: 'text', text: JSON.stringify(structuredContent) }] };
      } catch (error) {
        return errorResult(error);
      }
    },
  };
}

export function parseArguments<Schema extends z.ZodType>(schema: Schema, args: unknown): z.output<Schema> {
  const parsed = schema.safeParse(args);
  if (parsed.success) return parsed.data;
  const causes = parsed.error.issues.map(
    ({ path, message }) => `${[path.join('.'), message].filter(Boolean).join(': ')}.`,
  );
  throw new BridgeError('bad_request', causes.join(' '), 'Correct the arguments.');
}

/** The one place where an error becomes an MCP result. It is text only: clients check structured content even here. */
export function errorResult(thrown: unknown): CallToolResult {
  return { isError: true, content: [{ type: 'text', text: redact(BridgeError.from(thrown).message) }] };
}

function jsonSchema(schema: z.ZodType, io: 'input' | 'output'): Tool['inputSchema'] {
  const { $schema: _dialect, ...rest } = z.toJSONSchema(schema, {
    io,
    override: ({ jsonSchema: node }) => {
      // These bounds of zod's own would cost tokens on every step.
      if (node.maximum === Number.MAX_SAFE_INTEGER) delete node.maximum;
      if (node.minimum === Number.MIN_SAFE_INTEGER) delete node.minimum;
    },
  });
  return rest as Tool['inputSchema'];
}
