import { addCost, type Cost, NO_COST, scaleCost } from '../core/cost.ts';
import { lowerBound } from '../stats/binomial.ts';
import { mean } from '../stats/summary.ts';
import { GRADES, type Grade, isFault, type RowResult } from './grader.ts';

/** How one protocol did on some rows. */
export interface Evaluation {
  n: number;
  /** Every row, less the abstentions if those are allowed. A fault counts as answered and not correct. */
  answered: number;
  correct: number;
  accuracy: number;
  /** Where abstaining is allowed, a fault does not count towards it: that row might have been an abstention. */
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

/** A field counts on the rows whose key has it. An answer that could not be compared is wrong in every field. */
function accuracyByField(scored: readonly RowResult[], answered: number): Record<string, number> | undefined {
  const compared = scored.flatMap(({ fields }) => (fields ? [fields] : []));
  const tallies = new Map<string, { right: number; of: number }>();
  for (const [name, matches] of compared.flatMap((fields) => Object.entries(fields))) {
    const { right = 0, of = answered - compared.length } = tallies.get(name) ?? {};
    tallies.set(name, { right: right + Number(matches), of: of + 1 });
  }
  if (tallies.size === 0) return undefined;
  return Object.fromEntries([...tallies].map(([name, { right, of }]) => [name, right / of]));
}

export function summarize(
  scored: readonly RowResult[],
  { confidence, minCoverage }: { confidence: number; minCoverage: number },
): Evaluation {
  const outcomes = Object.fromEntries(GRADES.map((grade) => [grade, 0])) as Record<Grade, number>;
  for (const { grade } of scored) outcomes[grade]++;
  const n = scored.length;
  const answered = minCoverage < 1 ? n - outcomes.abstained : n;
  const { correct } = outcomes;
  const faults = scored.filter(({ grade }) => isFault(grade)).length;
  return {
    n,
    answered,
    correct,
    accuracy: answered === 0 ? 0 : correct / answered,
    coverage: n === 0 ? 0 : (answered - (minCoverage < 1 ? faults : 0)) / n,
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
