import { EspalierError } from '../../core/errors.ts';
import { type Json, own } from '../../core/json.ts';
import { stripReasoning } from '../../core/reasoning.ts';
import { defineDomain } from '../../domain/define.ts';
import type { DomainView } from '../../domain/types.ts';
import { compileProtocol } from '../../engine/program.ts';
import type { HostTool, Program } from '../../engine/types.ts';
import { checked } from '../../grow/moves/proposer/ask.ts';
import { describeFailures, describeLimits } from '../../grow/moves/proposer/briefs.ts';
import { findFailures } from '../../grow/moves/proposer/failures.ts';
import { replyCap } from '../../grow/moves/proposer/limits.ts';
import type { NamedModel } from '../../model/types.ts';
import { parseProtocol } from '../../protocol/parse.ts';
import { printOutline } from '../../protocol/print.ts';
import { callTool } from '../frames/call.ts';
import { Agent } from './agent.ts';
import { OPERATIONS, TOOL_NAMES, type ToolName } from './bench-tools.ts';
import { specOf } from './domain.ts';
import { NURSERY_GROW_SPEC } from './grow-spec.ts';
import {
  buildBtHarnessFeedbackPrompt,
  buildBtHarnessSystemPrompt,
  describeDomain,
  EXAMPLES_SHOWN,
} from './prompts.ts';
import { type Limits, type Report, stagnationOf } from './rounds.ts';
import { hasText } from './score.ts';
import type { Workbench } from './workbench.ts';

const FAILURE_BYTES = 1500;
/** A reply holds several protocols. */
const HOSTED_REPLY_TOKENS = 4096;

/** The harness's answers are whole replies, which a domain's reader would cut down to one fenced block. */
function harnessView(agent: NamedModel): DomainView {
  const maxTokens = agent.terse ? replyCap(agent, 'tree') : (agent.defaultMaxTokens ?? HOSTED_REPLY_TOKENS);
  const read = (reply: string) => {
    const text = stripReasoning(reply);
    return { text, value: text, key: text };
  };
  return { ...defineDomain({ maxTokens }), read };
}

/** The agent's prompt. Its tasks and failures come from training rows alone. */
async function promptFor(bench: Workbench): Promise<string> {
  const { options, history, best } = bench;
  const { study, domain } = await bench.begin();
  const given = options.domain ?? options.domainSpec;
  const tasks = (study?.plan.training ?? [])
    .slice(0, EXAMPLES_SHOWN)
    .map(({ task }) => domain?.render(task.fields) ?? '');
  const protocol = best?.entry.protocol;
  const findings = study && protocol && (await findFailures(study, protocol, stagnationOf(history)));
  const domainContext = given
    ? describeDomain(specOf(given), domain, findings?.failures.length ? [] : tasks)
    : '';
  return [
    buildBtHarnessSystemPrompt({ ...options, domainContext }),
    buildBtHarnessFeedbackPrompt(
      history,
      bench.bestScore,
      protocol ? printOutline(protocol) : bench.bestSpec,
    ),
    findings?.failures.length && `Tasks that it got wrong:\n\n${describeFailures(findings, FAILURE_BYTES)}`,
    study && `${describeLimits(study)} Give only new protocols.`,
  ]
    .filter(Boolean)
    .join('\n\n');
}

async function operate(bench: Workbench, name: ToolName, spec: unknown): Promise<unknown> {
  const result = await OPERATIONS[name](bench, { spec });
  if (name === 'nrs_read') return { ...bench.read(), prompt: await promptFor(bench) };
  // A reply that was cut off or empty still uses up its round.
  if (name === 'nrs_score' && own(result, 'scored') === false) bench.endRound([], false);
  return result;
}

function hostTools(bench: Workbench, agent: Agent, report: Report): Map<string, HostTool> {
  const tools = new Map<string, HostTool>();
  for (const name of TOOL_NAMES) {
    tools.set(name, async ({ symbols }) => {
      const taken = agent.resultOf(name, symbols.spec);
      if (taken !== undefined) return taken as Json;
      const result = await operate(bench, name, symbols.spec);
      report(name, { error: own(result, 'error') });
      return result as Json;
    });
  }
  const { quorumAdapter: quorum, redflagAdapter: redflag } = bench.options;
  for (const [name, adapter] of Object.entries({ quorum, redflag })) {
    if (adapter)
      tools.set(name, ({ symbols, signal }) => callTool<Json>(adapter, { ...symbols }, { signal }));
  }
  return tools;
}

function compileHarness(bench: Workbench, model: NamedModel, report: Report): Program {
  const agent = new Agent(bench, model, report);
  return compileProtocol(parseProtocol(bench.options.spec ?? NURSERY_GROW_SPEC, 'spec'), {
    domain: harnessView(model),
    model: () => agent.asModel(),
    tools: hostTools(bench, agent, report),
    trace: true,
  });
}

/** What is wrong with the harness's tree and the starting protocol. It calls no model. */
export function harnessErrors(bench: Workbench): string[] {
  const { initialSpec } = bench.options;
  const standIn = { name: 'agent', call: () => Promise.reject(new EspalierError('A check calls no model.')) };
  return [
    checked(() => compileHarness(bench, standIn, () => {})),
    checked(() => hasText(initialSpec) && parseProtocol(initialSpec, 'initialSpec')),
  ].flatMap(({ problem }) => problem ?? []);
}

/** Runs the harness's tree on the engine. Gives the reason if the tree failed. */
export async function runHarness(
  bench: Workbench,
  agent: NamedModel,
  limits: Limits,
  report: Report,
): Promise<string | undefined> {
  const { session } = await bench.begin();
  const task = { key: 'nursery', fields: { task: bench.options.requirement ?? '' } };
  const program = compileHarness(bench, agent, report);
  const { outcome, reason, steps } = await program(task, {
    signal: bench.controller.signal,
    symbols: { ...limits },
  });
  for (const { answer: _answer, ...step } of steps) {
    bench.graph.record(bench.runId, 'steps', step);
    if (step.model && step.status === 'failure')
      session.warn(`A reply of the agent was not used: ${step.note}`);
  }
  if (outcome === 'provider_error' || outcome === 'verifier_error') throw new EspalierError(reason);
  return steps[0]?.status === 'success' ? undefined : (reason ?? 'The tree failed.');
}
