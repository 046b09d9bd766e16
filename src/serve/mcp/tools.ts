import { type CallToolResult, McpServer, type ServerContext } from '@modelcontextprotocol/server';
import type { z } from 'zod';
import { EspalierError, InputError } from '../../core/errors.ts';
import { VERSION } from '../../core/version.ts';
import { grow, planGrow } from '../../grow/grow.ts';
import type { GrowResult } from '../../grow/result.ts';
import { evaluate } from '../../operations/evaluate.ts';
import { inspect } from '../../operations/inspect.ts';
import type { SharedOptions } from '../../session/options.ts';
import { answerRows } from './answers.ts';
import { CheckInput, EvalInput, GrowInput, NEEDS_BUDGET, RunInput } from './inputs.ts';
import { toolError, toolResult } from './results.ts';

const PROGRESS_INTERVAL_MS = 250;

/** What the person who starts the server decides, and no tool call can change. */
export interface Host extends Pick<SharedOptions, 'store' | 'findModel'> {
  /** Writes a finished search's report into the folder `out`, and returns its path. */
  report(result: GrowResult, out: string): string | null;
  /** Hears of faults that are not a caller's doing. */
  onFault(error: unknown): void;
}

const INSTRUCTIONS = `Espalier finds the cheapest LLM protocol that meets an accuracy target, and certifies it on sealed rows.
A domain file describes the task and its labelled rows; a protocol is a .bt file. Paths are relative to the server's working folder.
Start with check, then grow with dryRun to see the cost. eval, run and grow spend the user's money, so agree the budget with them.
A call that was stopped or cancelled resumes when it is made again, and pays only for what is new.`;

const SPENDS = { readOnlyHint: false, destructiveHint: false, openWorldHint: true };

function progressOf({ mcpReq }: ServerContext): SharedOptions['onProgress'] {
  const progressToken = mcpReq._meta?.progressToken;
  if (progressToken === undefined) return undefined;
  let [progress, last] = [0, -Infinity];
  return (message) => {
    if (mcpReq.signal.aborted || performance.now() - last < PROGRESS_INTERVAL_MS) return;
    last = performance.now();
    // A client that has gone cannot be told, and its request is aborted by the transport.
    mcpReq
      .notify({ method: 'notifications/progress', params: { progressToken, progress: ++progress, message } })
      .catch(() => {});
  };
}

async function growTool(
  { dryRun, ...input }: z.infer<typeof GrowInput>,
  shared: SharedOptions,
  host: Host,
): Promise<object> {
  const options = { ...shared, ...input };
  if (dryRun) return planGrow(options);
  if (!input.budget)
    throw new InputError(
      'budget',
      'a search spends, and none was given',
      `${NEEDS_BUDGET} With dryRun it says what it may cost.`,
    );
  const result = await grow(options);
  return {
    ...result,
    text: undefined,
    front: result.front.map(({ protocol, name, accuracy, perTask }) => ({
      protocol,
      name,
      accuracy,
      perTask,
    })),
    report: host.report(result, input.out),
  };
}

/** A server with the tools check, eval, run and grow. */
export function createServer(host: Host): McpServer {
  const server = new McpServer({ name: 'espalier', version: VERSION }, { instructions: INSTRUCTIONS });
  const { store, findModel } = host;

  const handler =
    <Input>(work: (input: Input, shared: SharedOptions) => Promise<object>) =>
    async (input: Input, context: ServerContext): Promise<CallToolResult> => {
      const { signal } = context.mcpReq;
      try {
        return toolResult(await work(input, { store, findModel, signal, onProgress: progressOf(context) }));
      } catch (error) {
        if (!signal.aborted && !(error instanceof EspalierError)) host.onFault(error);
        return toolError(error);
      }
    };

  server.registerTool(
    'check',
    {
      description: 'Validate a protocol, or a domain with its data. It calls no model.',
      inputSchema: CheckInput,
      // Not read-only: a domain may be a JavaScript module, which runs when it is loaded.
      annotations: { destructiveHint: false, idempotentHint: true, openWorldHint: false },
    },
    handler(({ file, domain, library }: z.infer<typeof CheckInput>) => inspect(file, domain, library)),
  );
  server.registerTool(
    'eval',
    {
      description:
        "Measure a protocol on a domain's labelled rows: accuracy, its lower bound, cost per task and some failures.",
      inputSchema: EvalInput,
      annotations: SPENDS,
    },
    handler((input: z.infer<typeof EvalInput>, shared) => evaluate({ ...shared, ...input })),
  );
  server.registerTool(
    'run',
    {
      description:
        'Answer unlabelled rows with a protocol. Each row gets an outcome, an output and its cost, in input order.',
      inputSchema: RunInput,
      annotations: SPENDS,
    },
    handler(({ out, ...input }: z.infer<typeof RunInput>, shared) =>
      answerRows({ ...shared, ...input }, out),
    ),
  );
  server.registerTool(
    'grow',
    {
      description:
        'Search for the cheapest protocol that meets a target, and certify it on sealed rows. It can take many minutes, and replaces the protocol, certificate and HTML report in `out`. The status not_certified is a normal result.',
      inputSchema: GrowInput,
      annotations: { ...SPENDS, destructiveHint: true },
    },
    handler((input: z.infer<typeof GrowInput>, shared) => growTool(input, shared, host)),
  );
  return server;
}
