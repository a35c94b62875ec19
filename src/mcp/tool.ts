import type { CallToolResult, Tool, ToolAnnotations } from '@modelcontextprotocol/sdk/types.js';
import { z } from 'zod';
import { BridgeError } from '../base/errors.js';
import type { JsonObject } from '../base/json.js';
import { redact } from '../base/secrets.js';
import { normalizeArguments, parseArguments } from './arguments.js';

/** One call of a tool, as its transport sees it. */
export interface CallContext {
  /** The name that the host gives itself. */
  host: string | undefined;
  /** Fires when the host cancels, and when nobody can get the reply any more. */
  signal: AbortSignal;
  wasCancelled(): boolean;
  /** Runs `then` once the reply has gone out, and never if it could not. */
  whenReplied(then: () => void): void;
}

interface Definition<Deps, Input extends z.ZodType, Output extends z.ZodObject> {
  name: string;
  /** Hosts send this on every step, so it is short. They also prefix names, so it names a tool by the end of its name. */
  description: string;
  annotations: ToolAnnotations;
  input: Input;
  /** Ids come first: some hosts show only the start of the text. */
  output: Output;
  /** The values to offer for those arguments whose choices can change while the server runs. */
  choices?(deps: Deps): Record<string, string[]>;
  /** Arguments that must not be ignored, each with the reason. */
  refusedArguments?: Record<string, string>;
  run(args: z.output<Input>, context: Deps & CallContext): z.input<Output> | Promise<z.input<Output>>;
}

export interface OwnTool<Deps> {
  name: string;
  choices?(deps: Deps): Record<string, string[]>;
  listing(deps: Deps): Tool;
  call(args: JsonObject, context: Deps & CallContext): Promise<CallToolResult>;
}

export const READS: ToolAnnotations = { readOnlyHint: true, openWorldHint: false };
export const CHANGES: ToolAnnotations = { readOnlyHint: false, destructiveHint: false, openWorldHint: false };
export const DESTROYS: ToolAnnotations = { ...CHANGES, destructiveHint: true, idempotentHint: true };
export const SPENDS: ToolAnnotations = { ...CHANGES, idempotentHint: false, openWorldHint: true };

/** Returns the function that defines the tools of a server, which are handed `Deps`. */
export function toolsUsing<Deps>(): <Input extends z.ZodType, Output extends z.ZodObject>(
  tool: Definition<Deps, Input, Output>,
) => OwnTool<Deps> {
  return ({ name, description, annotations, input, output, choices, refusedArguments = {}, run }) => ({
    name,
    choices,
    listing(deps) {
      const inputSchema = jsonSchema(input, 'input');
      for (const [key, values] of Object.entries(choices?.(deps) ?? {}))
        Object.assign(inputSchema.properties?.[key] ?? {}, { enum: values });
      return { name, description, annotations, inputSchema, outputSchema: jsonSchema(output, 'output') };
    },
    async call(args, context): Promise<CallToolResult> {
      try {
        const refused = Object.keys(refusedArguments).find((key) => [args[key] ?? ''].flat().some(Boolean));
        if (refused)
          throw new BridgeError('bad_request', `${refused} is refused: ${refusedArguments[refused]}.`, 'Leave it out.');
        const structuredContent = output.parse(
          await run(parseArguments(input, normalizeArguments(args, jsonSchema(input, 'input'))), context),
        );
        return { structuredContent, content: [{ type: 'text', text: JSON.stringify(structuredContent) }] };
      } catch (error) {
        return errorResult(error);
      }
    },
  });
}

/** The one place where an error becomes an MCP result. It is text only: clients check structured content even here. */
export function errorResult(thrown: unknown): CallToolResult {
  return { isError: true, content: [{ type: 'text', text: redact(BridgeError.from(thrown).message) }] };
}

/** A JSON-RPC error. The SDK's own class would put a second "MCP error" before the message that the host shows. */
export function protocolError(code: number, message: string, data?: unknown): Error {
  return Object.assign(new Error(redact(message)), { code, data });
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
