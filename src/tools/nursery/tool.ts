import { createTool, type Tool } from '../frames/tool.ts';
import { createExecutionGraph, type ExecutionGraph, type ExecutionGraphOptions } from './graph.ts';
import { type GrowProtocolOptions, type GrowProtocolResult, growProtocol } from './grow-protocol.ts';

export interface NurseryToolOptions extends GrowProtocolOptions {
  executionGraphOptions?: ExecutionGraphOptions;
  name?: string | null;
}

export interface NurseryTool<Result = GrowProtocolResult> extends Tool<Result> {
  name: string | null;
  graph: ExecutionGraph;
}

const CALL_ARGUMENTS = {
  requirement: { type: 'string' },
  initialSpec: { type: 'string' },
  initialOutputs: { type: 'array' },
  initialMetrics: { type: 'object' },
  initialTokenEconomics: { type: 'object' },
  candidates: { type: 'array' },
  seeds: { type: 'array' },
  includeDefaultSeeds: { type: 'boolean' },
  scoringProfile: { type: 'object' },
  baselineAccuracy: { type: 'number' },
  packageInventory: { type: 'array' },
};

/** The arguments that a schema lists. A call may come from a model, and must not choose stores, keys or code. */
export function listed(args: Record<string, unknown>, properties: object): Record<string, unknown> {
  return Object.fromEntries(
    Object.entries(args).filter(([key, value]) => Object.hasOwn(properties, key) && value !== undefined),
  );
}

export const failure = (error: string) => ({ success: false, error });

/** `growProtocol` as a tool. A call with no protocol at all scores the default seeds. */
export function createNurseryTool(options: NurseryToolOptions = {}): NurseryTool {
  const graph = options.executionGraph ?? createExecutionGraph(options.executionGraphOptions);
  const tool = createTool<GrowProtocolResult>({
    name: 'nursery',
    describe: {
      description:
        'Ranks behaviour-tree protocols by their declared figures, or by their outputs on the domain.',
      schema: { type: 'object', properties: CALL_ARGUMENTS },
    },
    call(args) {
      const merged: GrowProtocolOptions = {
        ...options,
        ...listed(args, CALL_ARGUMENTS),
        executionGraph: graph,
      };
      return growProtocol({ includeDefaultSeeds: !merged.initialSpec, ...merged });
    },
    failure,
  });
  return { ...tool, name: options.name ?? null, graph };
}
