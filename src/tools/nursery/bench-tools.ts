import type { ToolDefinition } from '../../model/types.ts';
import { createTool, type Tool, type ToolSpec } from '../frames/tool.ts';
import { TOOL_PURPOSES } from './prompts.ts';
import type { Workbench } from './workbench.ts';

export type ToolName = keyof typeof TOOL_PURPOSES;

export const TOOL_NAMES = Object.keys(TOOL_PURPOSES) as ToolName[];

type Operation = (bench: Workbench, args: Record<string, unknown>) => unknown;

export const OPERATIONS = {
  nrs_read: (bench) => bench.read(),
  nrs_propose: (bench, { spec, name }) => bench.propose(spec, name),
  nrs_validate: (bench) => bench.validate(),
  nrs_benchmark: (bench) => bench.benchmark(),
  nrs_score: (bench) => bench.score(),
} satisfies Record<ToolName, Operation>;

export type BenchTools = { [Name in ToolName]: Tool<Awaited<ReturnType<(typeof OPERATIONS)[Name]>>> };

const PROPOSAL = { properties: { spec: { type: 'string' }, name: { type: 'string' } }, required: ['spec'] };

export const TOOL_DEFINITIONS: ToolDefinition[] = TOOL_NAMES.map((name) => ({
  name,
  description: TOOL_PURPOSES[name],
  parameters: { type: 'object', properties: {}, ...(name === 'nrs_propose' && PROPOSAL) },
}));

/** The five operations as frame-duplex tools. */
export function createBenchTools(call: (name: ToolName) => ToolSpec['call']): BenchTools {
  const tools = TOOL_DEFINITIONS.map(({ name, description, parameters: schema }) => [
    name,
    createTool({ name, describe: { description, schema }, call: call(name as ToolName) }),
  ]);
  return Object.fromEntries(tools) as BenchTools;
}
