import type { Classes } from '../../../domain/types.ts';
import type { RowResult } from '../../../measure/grader.ts';
import { runRows } from '../../../measure/row-runner.ts';
import type { Row } from '../../../measure/split.ts';
import { countsOf } from '../../../stats/summary.ts';
import type { Candidate } from '../../candidate.ts';
import { scoreOf } from '../../score.ts';
import type { StudyView } from '../../study.ts';
import { asksStudent } from '../students/gates.ts';
import type { Case } from './fit.ts';
import { labelsAfter, type Rule, type Sight } from './rules.ts';

interface Seen {
  scored: RowResult;
  sight: Sight;
}

/** Replays a candidate on the rows that it was scored on. A student's chances come from a fit that left the row out. */
export function sightsOf(study: StudyView, { protocol, scores }: Candidate): Promise<Seen[]> {
  const { measurer } = study;
  const program = study.compile(protocol);
  const predictions =
    protocol.student && asksStudent(protocol) ? measurer.outOfFold.get(protocol.student) : undefined;
  const see = async (row: Row) => {
    const scored = await measurer.answer(program, row);
    const ranked = predictions?.get(row.task.key)?.ranked;
    const chances = ranked && new Map(ranked.map(({ label, probability }) => [label, probability]));
    return {
      scored,
      sight: { said: scored.labels?.given ?? [], confidence: scored.result.confidence ?? 0, chances },
    };
  };
  return runRows(measurer.session, study.allRows.slice(0, scores.length), see, {
    activity: 'Fitting thresholds',
  });
}

/** The label that rows most often have when they are wrongly given `label`. */
function confusedWith(label: string, seen: readonly Seen[]): string | undefined {
  const alarms = seen.filter(({ sight }) => sight.said.includes(label));
  const counts = countsOf(
    alarms.flatMap(({ scored }) => scored.labels?.key ?? []).filter((key) => key !== label),
  );
  return [...counts].sort((a, b) => b[1] - a[1])[0]?.[0];
}

/** For each claim about a class, the rules that could serve it. */
export function choicesFor({ goal }: StudyView, seen: readonly Seen[], { several }: Classes): Rule[][] {
  const signals: Rule['signal'][] = several
    ? ['chance']
    : seen.some(({ sight }) => sight.chances)
      ? ['chance', 'confidence']
      : ['confidence'];
  const rulesFor = (rule: Omit<Rule, 'signal' | 'threshold'>) =>
    signals.map((signal) => ({ ...rule, signal, threshold: 0 }));
  return [
    ...Object.keys(goal.recall ?? {}).map((label) => rulesFor({ label, effect: 'give' })),
    ...Object.keys(goal.precision ?? {}).map((label) => {
      const instead = several ? undefined : confusedWith(label, seen);
      return several || instead ? rulesFor({ label, effect: 'withhold', instead }) : [];
    }),
  ];
}

/** A row whose answer rules may change. Each answer that they can make of it is graded once. */
export function caseOf(study: StudyView, { scored, sight }: Seen, classes: Classes): Case {
  const { domain, grader } = study.measurer;
  const scores = new Map([[JSON.stringify(sight.said), scoreOf(study, [scored])]]);
  async function scoreUnder(acting: readonly Rule[]) {
    const labels = scored.result.answer ? labelsAfter(acting, sight, classes) : sight.said;
    const key = JSON.stringify(labels);
    const known = scores.get(key);
    if (known) return known;
    const answer = domain.read(classes.replyFor(labels));
    const changed = await grader.score(scored.row, { ...scored.result, outcome: 'answered', answer });
    const score = scoreOf(study, [{ ...changed, baseline: scored.baseline }]);
    scores.set(key, score);
    return score;
  }
  return { sight, scoreUnder };
}
