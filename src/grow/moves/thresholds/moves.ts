import { addCost } from '../../../core/cost.ts';
import type { Classes } from '../../../domain/types.ts';
import { MAX_LENGTH } from '../../../expr/expression.ts';
import { abilitiesOf } from '../../../model/abilities.ts';
import type { Action } from '../../../protocol/types.ts';
import { isPortable, singleCall } from '../../build.ts';
import type { Candidate, Proposal, RowScore } from '../../candidate.ts';
import { type Move, noCalls, onEveryRow, type Rounds } from '../../move.ts';
import type { SearchPlan } from '../../plan.ts';
import type { StudyView } from '../../study.ts';
import { MOST_PROBE_CALLS, withConfidence } from '../judges.ts';
import { MOST_ARMS } from '../pilot.ts';
import { asksStudent, gateOn, STUDENT_ACTION } from '../students/gates.ts';
import { caseOf, choicesFor, sightsOf } from './cases.ts';
import { type Case, fitRules } from './fit.ts';
import { ANY_ANSWER, answerUnder, conditionOf, describeDoubt, describeRule, type Rule } from './rules.ts';

/** A class may be rare, so it takes this many rows to see whether a model's confidence tells its errors. */
const PROBE_ROWS = 150;
/** What handing over every row is worth, against the logarithm of the chance of a certificate. Each gives a rung. */
const PRICE_WEIGHTS = [0.03, 0.1, 0.3, 1, 3, 10];
const MOST_FALLBACKS = 4;

/** The classes, if a claim is about one of them and a rule can write an answer. */
function classesOf({ goal, measurer: { domain } }: SearchPlan): Classes | undefined {
  const { classes } = domain;
  const isWritable =
    classes?.isWholeAnswer && !(classes.several && classes.field) && domain.judges.length === 0;
  return isWritable && (goal.recall || goal.precision) ? classes : undefined;
}

/** The action with its answer changed by these rules, unless there are more than an expression can hold. */
function withRules(
  study: StudyView,
  action: Action,
  rules: readonly Rule[],
  classes: Classes,
): Action | undefined {
  if (rules.length === 0) return action;
  const expression = answerUnder(rules, classes);
  if (expression.length <= MAX_LENGTH) return { ...action, onSuccess: [{ symbol: '@answer', expression }] };
  study.measurer.session.warn(
    'Thresholds for so many classes do not fit in one protocol, so some were not tried.',
  );
  return undefined;
}

/** Proposes the action with rules that change its answer where it is in doubt. They cost nothing. */
async function* relabel(study: StudyView, parent: Candidate, action: Action, classes: Classes): Rounds {
  const seen = await sightsOf(study, parent);
  const cases = seen.map((each) => caseOf(study, each, classes));
  const rules = await fitRules(study, cases, choicesFor(study, seen, classes), { accuracy: 1, price: 0 });
  const changed = withRules(study, action, rules, classes);
  if (!changed || rules.length === 0) return;
  const edit = rules.map(describeRule).join(', and ');
  const proposals = [{ protocol: singleCall(study.learned, changed), edit, parent, fitted: rules.length }];
  yield { proposals, activity: 'Replaying thresholds', trial: seen.length, replays: parent.replays };
}

/** A rule that changes the student's answer settles the row. Only the others are handed over. */
function gateUnder(
  study: StudyView,
  alone: Candidate,
  fallback: Candidate,
  rules: readonly Rule[],
  classes: Classes,
): Proposal[] {
  const [own, handing] = [rules.filter((rule) => !rule.handsOver), rules.filter((rule) => rule.handsOver)];
  const action = withRules(study, STUDENT_ACTION, own, classes);
  const doubts = handing.map((rule) => {
    const overlapping = own.filter(({ label, effect }) => label !== rule.label || effect === rule.effect);
    return [conditionOf(rule), ...overlapping.map((each) => `!(${conditionOf(each)})`)].join(' && ');
  });
  if (!action || doubts.length === 0 || doubts.some(({ length }) => length > MAX_LENGTH)) return [];
  const words = [...own.map(describeRule), `when ${handing.map(describeDoubt).join(' or ')}`].join('; ');
  const proposal = gateOn(study, alone, { doubts, words, action }, fallback);
  return [{ ...proposal, fitted: (fallback.fitted ?? 0) + rules.length }];
}

/** Proposes gates that hand over the rows on which a claimed class is in doubt, from wide to narrow. */
async function* handOver(study: StudyView, alone: Candidate, classes: Classes): Rounds {
  const seen = await sightsOf(study, alone);
  const own = choicesFor(study, seen, classes);
  const unsure: Rule = { label: ANY_ANSWER, effect: 'give', signal: 'confidence', threshold: 0 };
  const handing = [...own, [unsure]].map((rules) => rules.map((rule) => ({ ...rule, handsOver: true })));
  const kept = seen.map((each) => caseOf(study, each, classes));
  const fallbacks = study
    .front(
      study.finishers.filter(({ protocol }) => !asksStudent(protocol) && isPortable(protocol, study.learned)),
    )
    .filter((each) => study.standing(each).price > 0);
  const stride = Math.ceil(fallbacks.length / MOST_FALLBACKS);
  for (const fallback of fallbacks.filter((_, place) => place % stride === 0)) {
    const cases = fallback.scores.map((theirs, row): Case => {
      const { sight, scoreUnder } = kept[row] as Case;
      const handed = { ...theirs, cost: addCost(theirs.cost, (alone.scores[row] as RowScore).cost) };
      return {
        sight,
        scoreUnder(acting) {
          const settling = acting.filter(({ handsOver }) => !handsOver);
          return settling.length === 0 && acting.length > 0 ? handed : scoreUnder(settling);
        },
      };
    });
    for (const weight of PRICE_WEIGHTS) {
      const weights = { accuracy: 0, price: weight / study.standing(fallback).price };
      const rules = await fitRules(study, cases, [...handing, ...own], weights);
      const proposals = gateUnder(study, alone, fallback, rules, classes);
      if (proposals.length === 0) break;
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
    if (classes && student) yield* relabel(study, student, STUDENT_ACTION, classes);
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
    if (student && study.safePrice > study.standing(student).price) yield* handOver(study, student, classes);
  },
};
