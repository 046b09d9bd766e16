import type { Trace } from '../measure/traces.ts';

/** What became of the rows at one node. */
export interface Flow {
  /** Rows on which it ran. */
  reached: number;
  /** Its runs on all rows. A vote or loop runs its body more than once. */
  runs: number;
  /** Rows on which it succeeded at least once. */
  passed: number;
  /** Rows whose final answer it gave. */
  decided: Trace[];
}

/** The node whose answer stood. A vote decides, and the ballots below it do not. */
function deciderOf({ steps, output }: Trace): number | undefined {
  if (output === undefined) return undefined;
  const givers: Trace['steps'] = [];
  let within = Infinity;
  for (const step of steps) {
    if (step.depth > within) continue;
    const gives = step.status === 'success' && step.answer !== undefined;
    within = gives ? step.depth : Infinity;
    if (gives) givers.push(step);
  }
  return givers.findLast(({ answer }) => answer === output)?.node;
}

/** One flow for each of a tree's nodes, in tree order. */
export function flowsOf(nodeCount: number, traces: readonly Trace[]): Flow[] {
  const flows = Array.from(
    { length: nodeCount },
    (): Flow => ({ reached: 0, runs: 0, passed: 0, decided: [] }),
  );
  for (const trace of traces) {
    const decider = deciderOf(trace);
    flows.forEach((flow, id) => {
      const runs = trace.steps.filter(({ node }) => node === id);
      flow.runs += runs.length;
      if (runs.length > 0) flow.reached++;
      if (runs.some(({ status }) => status === 'success')) flow.passed++;
      if (id === decider) flow.decided.push(trace);
    });
  }
  return flows;
}
