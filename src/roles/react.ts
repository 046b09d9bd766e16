import { messageOf } from '../core/errors.ts';
import { asText } from '../core/json.ts';
import { suggest } from '../core/suggest.ts';
import type { ToolCall, ToolDefinition } from '../model/types.ts';
import { untilAborted } from '../model/waiting.ts';
import { RoleError, refuseMisspelt, requireCount, requireOption } from './errors.ts';
import { contentOf, type LlmRoleDefaults, type LlmRoleRequired, messagesFrom } from './llm.ts';
import { DEFAULT_MAX_TOKENS, modelOpener } from './provider.ts';
import { createRole } from './role.ts';
import { type Shape, shapeOpener } from './schema.ts';
import type { ReActTool, Role, RoleContext } from './types.ts';

/** `Args` lists the arguments of each tool, as its schema gives them. */
export interface ReActRoleRequired<T, Args extends unknown[] = unknown[]> extends LlmRoleRequired<T> {
  tools: { [Index in keyof Args]: ReActTool<Args[Index]> };
}

export interface ReActRoleDefaults extends Partial<LlmRoleDefaults> {
  /** The most model calls, the one that gives the answer included. Defaults to 10. */
  maxIterations: number;
}

type Toolbox = Map<string, { tool: ReActTool; openShape: () => Promise<Shape<unknown>> }>;

function toolboxOf(tools: ReActTool[]): Toolbox {
  requireOption(Array.isArray(tools), 'createReActRole tools', 'an array');
  const toolbox: Toolbox = new Map();
  for (const [index, tool] of tools.entries()) {
    const place = `createReActRole tools[${index}]`;
    requireOption(
      Boolean(tool?.name) && !toolbox.has(tool.name),
      `${place}.name`,
      'a name that no other tool has',
    );
    requireOption(typeof tool.execute === 'function', `${place}.execute`, 'a function');
    toolbox.set(tool.name, { tool, openShape: shapeOpener(tool.schema, `${place}.schema`) });
  }
  return toolbox;
}

function definitionsIn(toolbox: Toolbox): Promise<ToolDefinition[]> {
  return Promise.all(
    [...toolbox].map(async ([name, { tool, openShape }]) => ({
      name,
      description: tool.description,
      parameters: (await openShape()).parameters,
    })),
  );
}

/** What the model is told about its call. A mistake or a failing tool is told too, so that it can recover. */
async function observe(toolbox: Toolbox, call: ToolCall, context: RoleContext): Promise<string> {
  const entry = toolbox.get(call.name);
  if (!entry) return `Error: unknown tool "${call.name}". ${suggest(call.name, [...toolbox.keys()])}`;
  try {
    const args = await (await entry.openShape()).read(call.arguments.trim() || '{}');
    if ('problem' in args) return `Error: invalid arguments: ${args.problem}`;
    return asText(await entry.tool.execute(args.value, context)) || '(no output)';
  } catch (error) {
    return `Error: ${messageOf(error)}`;
  }
}

/** A role that lets a model call tools, one after another, until it answers without one. */
export function createReActRole<T, const Args extends unknown[] = unknown[]>(
  options: ReActRoleRequired<T, Args> & Partial<ReActRoleDefaults>,
): Role<T> {
  refuseMisspelt('createReActRole', options, ['provider', 'tools', 'maxIterations', 'maxTokens']);
  const { maxIterations = 10, maxTokens = DEFAULT_MAX_TOKENS } = options;
  requireCount(maxIterations, 'createReActRole maxIterations');
  requireCount(maxTokens, 'createReActRole maxTokens');
  const openModel = modelOpener(options.provider, 'createReActRole provider');
  const toolbox = toolboxOf(options.tools);

  return createRole('createReActRole', options, async (context) => {
    const { threadId, signal } = context;
    const model = await openModel();
    const tools = await definitionsIn(toolbox);
    const messages = await messagesFrom(options.prompt, threadId);
    for (let iteration = 1; ; iteration++) {
      const request = { messages: [...messages], maxTokens, ...(tools.length > 0 && { tools }) };
      const reply = await model(request, { signal });
      const content = contentOf(reply);
      const { toolCalls = [], reasoning } = reply;
      if (toolCalls.length === 0) return content;
      if (iteration === maxIterations) {
        const problem = `The model was still calling tools at maxIterations (${maxIterations}).`;
        throw new RoleError(`${problem} Raise maxIterations, or narrow the task.`, content);
      }
      messages.push({ role: 'assistant', content: reply.text, toolCalls, reasoning });
      for (const call of toolCalls) {
        const observed = await untilAborted(signal, () => observe(toolbox, call, context));
        messages.push({ role: 'tool', toolCallId: call.id, content: observed });
      }
    }
  });
}
