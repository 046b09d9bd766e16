import type { Cost } from '../core/cost.ts';
import type { Domain } from '../domain/types.ts';
import type { Outcome, Result, Step, Task } from '../engine/types.ts';
import type { Grade, Grader, RowResult } from './grader.ts';

/** One answer as the store keeps it. */
export interface Trace {
  id?: string;
  /** The task as the domain words it. */
  task: string;
  outcome: Grade | Outcome;
  output?: string;
  /** The model that gave the answer, or `student`. */
  by?: string;
  reason?: string;
  /** For a labelled row. */
  slice?: string;
  expected?: string;
  labels?: RowResult['labels'];
  cost: Cost;
  /** On a labelled row, each step that gave an answer says whether it was right. */
  steps: (Step & { correct?: boolean })[];
}

export function traceOf(domain: Domain, task: Task, result: Result): Trace {
  const { outcome, answer, by, reason, cost, steps } = result;
  return {
    id: task.id,
    task: domain.render(task.fields),
    outcome,
    output: answer?.text,
    by,
    reason,
    cost,
    steps,
  };
}

/** A judge is not asked about answers along the way, since that would cost calls. */
export async function gradedTrace(domain: Domain, grader: Grader, scored: RowResult): Promise<Trace> {
  const { row, result, grade, reason } = scored;
  const steps: Trace['steps'] = [];
  for (const step of result.steps) {
    const isGradable = domain.judges.length === 0 || step.answer === result.answer?.text;
    const answer = step.answer !== undefined && isGradable ? domain.read(step.answer) : undefined;
    steps.push(answer ? { ...step, correct: await grader.isRight(answer, row) } : step);
  }
  const known = { slice: domain.sliceOf(row.instance), expected: domain.solutionOf(row.instance) };
  return {
    ...traceOf(domain, row.task, result),
    outcome: grade,
    reason,
    ...known,
    labels: scored.labels,
    steps,
  };
}
