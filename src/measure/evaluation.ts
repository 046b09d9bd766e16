import { addCost, type Cost, NO_COST, scaleCost } from '../core/cost.ts';
import { lowerBound } from '../stats/binomial.ts';
import { mean } from '../stats/summary.ts';
import { GRADES, type Grade, type Scored } from './grader.ts';

/** How one protocol did on some rows. */
export interface Evaluation {
  n: number;
  /** Every row, less the abstentions if those are allowed. A fault counts as answered and not correct. */
  answered: number;
  correct: number;
  accuracy: number;
  coverage: number;
  /** One-sided Clopper–Pearson, on accuracy. */
  lowerBound: number;
  outcomes: Record<Grade, number>;
  /** What one answer costs in production. */
  perTask: Cost;
  /** Mean model time for one answer. */
  latencyMs: number;
  /** Accuracy for each field, where answers are compared field by field. */
  fields?: Record<string, number>;
}

function accuracyByField(scored: readonly Scored[], answered: number): Record<string, number> | undefined {
  const right = new Map<string, number>();
  for (const { fields = {} } of scored) {
    for (const [name, matches] of Object.entries(fields))
      right.set(name, (right.get(name) ?? 0) + Number(matches));
  }
  return right.size === 0
    ? undefined
    : Object.fromEntries([...right].map(([name, count]) => [name, count / answered]));
}

export function summarize(
  scored: readonly Scored[],
  { confidence, minCoverage }: { confidence: number; minCoverage: number },
): Evaluation {
  const outcomes = Object.fromEntries(GRADES.map((grade) => [grade, 0])) as Record<Grade, number>;
  for (const { grade } of scored) outcomes[grade]++;
  const n = scored.length;
  const answered = minCoverage < 1 ? n - outcomes.abstained : n;
  const { correct } = outcomes;
  return {
    n,
    answered,
    correct,
    accuracy: answered === 0 ? 0 : correct / answered,
    coverage: n === 0 ? 0 : answered / n,
    lowerBound: lowerBound(correct, answered, confidence),
    outcomes,
    perTask: meanCost(scored.map(({ result }) => result.cost)),
    latencyMs: mean(scored.map(({ result }) => result.ms)),
    fields: accuracyByField(scored, answered),
  };
}

export function meanCost(costs: readonly Cost[]): Cost {
  const total = costs.reduce(addCost, NO_COST);
  const n = costs.length || 1;
  return { ...scaleCost(total, 1 / n), calls: total.calls / n, tokens: total.tokens / n };
}
