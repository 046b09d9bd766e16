import { addCost } from '../../../core/cost.ts';
import type { Classes } from '../../../domain/types.ts';
import { MAX_LENGTH } from '../../../expr/expression.ts';
import type { RowResult } from '../../../measure/grader.ts';
import { runRows } from '../../../measure/row-runner.ts';
import type { Row } from '../../../measure/split.ts';
import { abilitiesOf } from '../../../model/abilities.ts';
import type { Action } from '../../../protocol/types.ts';
import { isPortable, singleCall } from '../../build.ts';
import type { Candidate, RowScore } from '../../candidate.ts';
import { type Move, noCalls, onEveryRow, type Rounds } from '../../move.ts';
import type { SearchPlan } from '../../plan.ts';
import { scoreOf } from '../../score.ts';
import type { StudyView } from '../../study.ts';
import { MOST_PROBE_CALLS, withConfidence } from '../judges.ts';
import { MOST_ARMS } from '../pilot.ts';
import { asksStudent, gateOn, STUDENT_ACTION } from '../students/gates.ts';
import { type Case, fitRules } from './fit.ts';
import {
  answerUnder,
  conditionOf,
  describeDoubt,
  describeRule,
  labelsAfter,
  type Rule,
  type Sight,
} from './rules.ts';

/** A class may be rare, so it takes this many rows to see whether a model's confidence tells its errors. */
const PROBE_ROWS = 150;
/** What handing over every row is worth, against the logarithm of the chance of a certificate. Each gives a rung. */
const PRICE_WEIGHTS = [0.03, 0.1, 0.3, 1, 3, 10];
const MOST_FALLBACKS = 4;

interface Seen {
  scored: RowResult;
  sight: Sight;
}

/** The classes, if a claim is about one of them and a rule can write an answer. */
function classesOf({ goal, measurer: { domain } }: SearchPlan): Classes | undefined {
  const { classes } = domain;
  const isWritable =
    classes?.isWholeAnswer && !(classes.several && classes.field) && domain.judges.length === 0;
  return isWritable && (goal.recall || goal.precision) ? classes : undefined;
}

/** Replays a candidate on the rows that it was scored on. A student's chances come from a fit that left the row out. */
function sightsOf(study: StudyView, { protocol, scores }: Candidate): Promise<Seen[]> {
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
  const counts = new Map<string, number>();
  for (const { scored, sight } of seen) {
    const [key = label] = scored.labels?.key ?? [];
    if (key !== label && sight.said.includes(label)) counts.set(key, (counts.get(key) ?? 0) + 1);
  }
  return [...counts].sort((a, b) => b[1] - a[1])[0]?.[0];
}

/** For each claim about a class, the rules that could serve it. */
function choicesFor({ goal }: StudyView, seen: readonly Seen[], { several }: Classes): Rule[][] {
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

/** Proposes the action with rules that change its answer where it is in doubt. They cost nothing. */
async function* relabel(study: StudyView, parent: Candidate, action: Action, classes: Classes): Rounds {
  const { domain, grader } = study.measurer;
  const seen = await sightsOf(study, parent);
  const cases = seen.map(({ scored, sight }): Case => {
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
  });
  const rules = await fitRules(study, cases, choicesFor(study, seen, classes), { accuracy: 1, price: 0 });
  const expression = answerUnder(rules, classes);
  if (rules.length === 0) return;
  if (expression.length > MAX_LENGTH) {
    study.findings.explanation.push(
      `Thresholds for ${rules.length} classes do not fit in one protocol. Claim fewer.`,
    );
    return;
  }
  const protocol = singleCall(study.learned, { ...action, onSuccess: [{ symbol: '@answer', expression }] });
  const proposals = [
    { protocol, edit: rules.map(describeRule).join(', and '), parent, fitted: rules.length },
  ];
  yield { proposals, activity: 'Replaying thresholds', trial: seen.length, replays: parent.replays };
}

/** Proposes gates that hand over the rows on which a claimed class is in doubt, from wide to narrow. */
async function* handOver(study: StudyView, alone: Candidate, classes: Classes): Rounds {
  const seen = await sightsOf(study, alone);
  const unsure: Rule = { label: '', effect: 'give', signal: 'confidence', threshold: 0 };
  const choices = [...choicesFor(study, seen, classes), [unsure]];
  const fallbacks = study
    .front(
      study.finishers.filter(({ protocol }) => !asksStudent(protocol) && isPortable(protocol, study.learned)),
    )
    .filter((each) => study.standing(each).price > 0);
  const stride = Math.ceil(fallbacks.length / MOST_FALLBACKS);
  for (const fallback of fallbacks.filter((_, place) => place % stride === 0)) {
    const cases = fallback.scores.map((theirs, row): Case => {
      const own = alone.scores[row] as RowScore;
      const handed = { ...theirs, cost: addCost(theirs.cost, own.cost) };
      return { sight: (seen[row] as Seen).sight, scoreUnder: (acting) => (acting.length > 0 ? handed : own) };
    });
    for (const weight of PRICE_WEIGHTS) {
      const rules = await fitRules(study, cases, choices, {
        accuracy: 0,
        price: weight / study.standing(fallback).price,
      });
      if (rules.length === 0) break;
      const conditions = rules.map((rule) =>
        rule.label ? conditionOf(rule) : `confidence < ${rule.threshold}`,
      );
      const proposals = [
        gateOn(study, alone, conditions, `when ${rules.map(describeDoubt).join(' or ')}`, fallback),
      ];
      yield { proposals, activity: 'Replaying gates', trial: cases.length, replays: fallback.replays };
    }
  }
}

/** Thresholds on the student's own answer. They come first, since they may make every model needless. */
export const studentThresholds: Move = {
  name: "the student's thresholds",
  mostCalls: noCalls,
  async *propose(study) {
    const [classes, { student }] = [classesOf(study.plan), study.findings];
    if (classes && student) yield* relabel(study, student.alone, STUDENT_ACTION, classes);
  },
};

/** Thresholds on a model's confidence, and then gates from the student that heed each class. */
export const classThresholds: Move = {
  name: 'thresholds by class',
  mostCalls: (plan) => (classesOf(plan) ? onEveryRow(plan, MOST_ARMS * MOST_PROBE_CALLS) : []),
  async *propose(study) {
    const [classes, { student, arms }] = [classesOf(study.plan), study.findings];
    if (!classes) return;
    const priceOf = ({ single }: (typeof arms)[number]) => study.standing(single).price;
    for (const arm of classes.several ? [] : arms.toSorted((a, b) => priceOf(a) - priceOf(b))) {
      if (abilitiesOf(arm.model).confidences.length === 0 || priceOf(arm) >= study.safePrice) continue;
      const probed = yield* withConfidence(study, arm, PROBE_ROWS);
      if (probed?.action) yield* relabel(study, probed, probed.action, classes);
    }
    if (student && study.safePrice > study.standing(student.alone).price)
      yield* handOver(study, student.alone, classes);
  },
};
