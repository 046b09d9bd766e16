import { capturesText, inSpan, isTracing } from '../core/spans.ts';
import { labelOf } from '../protocol/print.ts';
import type { Node } from '../protocol/types.ts';
import type { Runner } from './state.ts';
import type { Program } from './types.ts';

/** A failure's reason may quote the answer, so it is left out. */
export function withStepSpan(node: Node, id: number, runner: Runner): Runner {
  const name = 'name' in node ? labelOf(node) : node.kind;
  return (state, step) => {
    if (!isTracing()) return runner(state, step);
    return inSpan(name, 'INTERNAL', { 'espalier.node': id }, async (describe) => {
      const succeeded = await runner(state, step);
      describe({ 'espalier.succeeded': succeeded });
      return succeeded;
    });
  };
}

export function withAnswerSpan(domainName: string, program: Program): Program {
  return (task, options) => {
    if (!isTracing()) return program(task, options);
    return inSpan(`answer ${domainName}`, 'INTERNAL', { 'espalier.domain': domainName }, async (describe) => {
      if (capturesText()) describe({ 'espalier.input': JSON.stringify(task.fields) });
      const result = await program(task, options);
      const { outcome, by, confidence, fallback, cost, answer } = result;
      describe({
        'espalier.outcome': outcome,
        'espalier.by': by,
        'espalier.confidence': confidence,
        'espalier.fallback': fallback,
        'espalier.cost.calls': cost.calls,
        'espalier.cost.tokens': cost.tokens,
        'espalier.cost.usd': cost.usd ?? undefined,
        'espalier.output': capturesText() ? answer?.text : undefined,
        'error.type': outcome.endsWith('_error') ? outcome : undefined,
      });
      return result;
    });
  };
}
