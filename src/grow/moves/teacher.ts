import { StoppedError } from '../../core/errors.ts';
import { formatPercent, plural } from '../../core/format.ts';
import { type Keys, needsBuying } from '../../measure/keys.ts';
import { runRows } from '../../measure/row-runner.ts';
import type { Row } from '../../measure/split.ts';
import { examplesFrom } from '../../operations/inputs.ts';
import type { TeacherSummary } from '../findings.ts';
import type { Move } from '../move.ts';
import type { SearchPlan } from '../plan.ts';
import type { StudyView } from '../study.ts';
import { plainCall } from './single-calls.ts';
import { buyWhereUnsure } from './students/buying.ts';
import { teachingRows } from './students/rows.ts';

/** The rows on which the teacher is asked a second time. */
export const ROWS_ASKED_TWICE = 50;
/** The keys that are bought at random, for prompts to show and for a student to start from. */
const RANDOM_KEYS = 100;
/** Above this share of unusable answers, the domain is more likely at fault than the teacher. */
const MANY_UNUSABLE = 0.02;

/** Gives these rows their keys, and counts those whose answers are of no use. */
async function buy({ measurer: { session } }: StudyView, keys: Keys, rows: readonly Row[]) {
  const activity = `Asking the teacher, ${keys.teacher.model}`;
  const gaps = (await runRows(session, rows, (row) => keys.give(row), { activity })).flatMap(
    (gap) => gap ?? [],
  );
  const fault = gaps.find(({ isFault }) => isFault);
  if (fault && gaps.length === rows.length)
    throw new StoppedError('outage', `${fault.reason} Run the same command to resume.`);
  return gaps;
}

/** `null` if the teacher has no second answer, as when one sample of it was recorded. */
async function selfAgreement({ measurer, rows }: StudyView, keys: Keys) {
  const askAgain = async (row: Row) => measurer.grader.score(row, await keys.askAgain(row));
  const activity = 'Asking the teacher a second time';
  const results = await runRows(measurer.session, rows.slice(0, ROWS_ASKED_TWICE), askAgain, { activity });
  const asked = results.filter(({ result }) => result.cost.calls > 0);
  return asked.length === 0
    ? null
    : { n: asked.length, same: asked.filter(({ grade }) => grade === 'correct').length };
}

/** The unsealed rows that do not score, and whose keys no log holds. */
export function unloggedRows({ measurer, training, siblings }: SearchPlan): Row[] {
  return [...training, ...siblings].filter((row) => needsBuying(measurer.domain, row));
}

/** Where a teacher's answers are the keys, it gets them. The teacher's own call then agrees for free, and is the first candidate. */
export const teacher: Move = {
  name: 'teacher',
  mostCalls(plan) {
    const model = plan.models.find(({ name }) => name === plan.measurer.domain.teacher?.model);
    return model ? [{ model, calls: unloggedRows(plan).length + ROWS_ASKED_TWICE }] : [];
  },
  async *propose(study) {
    const { plan, measurer, findings } = study;
    const { keys, domain, session } = measurer;
    if (!keys) return;
    const unusable = await buy(study, keys, plan.scoring);
    if (unusable.length > MANY_UNUSABLE * plan.scoring.length) {
      session.warn(
        `The teacher gave no key for ${formatPercent(unusable.length / plan.scoring.length)} of ${plural(plan.scoring.length, 'search row')}, and no protocol can agree with it there. The first: ${unusable[0]?.reason}`,
      );
    }
    const unlogged = unloggedRows(plan);
    const toBuy = new Set(unlogged);
    await buy(
      study,
      keys,
      [...plan.training, ...plan.siblings].filter((row) => !toBuy.has(row)),
    );
    const buyKeys = (rows: readonly Row[]) => buy(study, keys, rows);
    const teaches = teachingRows(plan).length > 0;
    if (teaches || plan.models.length > 1) await buyKeys(unlogged.slice(0, RANDOM_KEYS));
    // Were the hard rows examples, the rows left to score them on would be the easy ones.
    findings.examples = examplesFrom(domain, plan.training);
    if (teaches) findings.learningCurve = await buyWhereUnsure(study, unlogged.slice(RANDOM_KEYS), buyKeys);

    const { model } = keys.teacher;
    findings.teacher = { model, selfAgreement: await selfAgreement(study, keys) };
    const proposals = [plainCall(study, session.model(model))];
    yield { proposals, activity: 'Replaying the teacher', trial: study.allRows.length };
  },
};

/** A search that was stored by the first release has no summary. */
export function describeTeacher(summary: TeacherSummary | null | undefined): string | false {
  if (!summary?.selfAgreement) return false;
  const { n, same } = summary.selfAgreement;
  return `Asked twice, ${summary.model} gave the same answer on ${same} of ${plural(n, 'row')}.`;
}
