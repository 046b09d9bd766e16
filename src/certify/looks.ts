import { fingerprint } from '../core/json.ts';
import { TEACHER_KEY, withoutTeachersKey } from '../domain/teacher.ts';
import type { RowResult } from '../measure/grader.ts';
import type { Measurer } from '../measure/measurer.ts';
import type { Row } from '../measure/split.ts';
import type { Protocol } from '../protocol/types.ts';
import type { FullGoal } from '../session/options.ts';
import { looksAt, recordLook, recordTest, type Test, testsOf } from '../store/looks.ts';
import { subjectOf } from './certificate.ts';
import { followsFromRates } from './claims/claim.ts';
import { claimsOf } from './claims/index.ts';

/** The risk at which look number `look` is tested. Over any number of looks these sum to less than twice `risk`. */
export const riskOfLook = (risk: number, look: number): number => risk / Math.max(1, look * (look - 1));

/** The confidence that holds for all the certificates of so many looks together. */
export function confidenceAfter(confidence: number, looks: number): number {
  return looks > 1 ? Math.max(0, Number((2 * confidence - 1).toFixed(12))) : confidence;
}

/** What tells these protocols, with the models behind their names, from any others. */
function identify({ domain, session }: Measurer, protocols: readonly Protocol[]) {
  const subjects = protocols.map((protocol) => subjectOf(protocol, domain, session.defaultModel));
  return [subjects, subjects.map(({ models, gradedBy }) => session.filingsOf([...models, ...gradedBy]))];
}

/** Runs the work of a verdict about these protocols on these rows, which old draws of a live model take no part in. */
export function asVerdict<T>(
  measurer: Measurer,
  {
    protocols,
    rows,
    fresh = false,
  }: { protocols: readonly Protocol[]; rows: readonly Row[]; fresh?: boolean },
  work: () => Promise<T>,
): Promise<T> {
  const { session, domain } = measurer;
  const id = fingerprint([domain.hash, identify(measurer, protocols), rows.map(({ task }) => task.key)]);
  return session.dates.during(session.store, id, fresh, work);
}

/** The grades count, because a domain's hash cannot see what its functions have captured. So does all else that is claimed. */
function gradesOf(scored: readonly RowResult[], goal: FullGoal) {
  const others = claimsOf(goal).filter((claim) => !followsFromRates(claim));
  return scored.map((each) => [each.row.instance, each.grade, ...others.map(({ count }) => count(each))]);
}

/** What came of asking again, rather than of grading. */
function answerOf({ row, result, baseline }: RowResult, { latencyP95 }: FullGoal) {
  const others = [baseline?.grade, latencyP95 && result.ms, row.instance[TEACHER_KEY]].filter(
    (each) => each !== undefined,
  );
  return [result.outcome, result.answer?.text ?? null, ...others];
}

/**
 * One occasion on which protocols meet sealed rows. It is a new look only if it gives one of them a new chance to
 * pass. Ask it once a score is in, and before that is shown or acted on: a run that ends sooner, as on a mistyped
 * model name, has told nobody anything.
 */
export class Look {
  private readonly measurer: Measurer;
  private readonly protocols: readonly Protocol[];
  private readonly rows: readonly Row[];
  private readonly goal: FullGoal;
  private number: number | undefined;
  /** The look that an earlier run of this same ladder began, and in which its untested protocols still belong. */
  private resumed: number | undefined;

  constructor(measurer: Measurer, protocols: readonly Protocol[], rows: readonly Row[], goal: FullGoal) {
    this.measurer = measurer;
    this.protocols = protocols;
    this.rows = rows;
    this.goal = goal;
  }

  /** The looks at these rows so far. */
  get count(): number {
    return looksAt(this.measurer.session.store, this.keys).length;
  }

  /** The risk at which `test` will test a protocol, or a lower one. It counts no look. */
  riskDue(protocol: Protocol): number {
    const { tested, goal } = this.describe(protocol, []);
    const last = testsOf(this.measurer.session.store, tested).find((test) => test.goal === goal);
    const due = last ? (last.passed ? last.look : undefined) : this.resumed;
    return riskOfLook(1 - this.goal.confidence, due ?? this.number ?? this.count + 1);
  }

  /** Tests a protocol at the risk that is due to it, and remembers how it did. */
  test<Outcome extends { passed: boolean }>(
    protocol: Protocol,
    scored: readonly RowResult[],
    decide: (risk: number) => Outcome,
  ): Outcome {
    const { store } = this.measurer.session;
    const now = this.describe(protocol, scored);
    const earlier = testsOf(store, now.tested).filter(({ goal }) => goal === now.goal);
    const same = standingPass(earlier, now) ?? earlier.find(({ grades }) => grades === now.grades);
    if (
      same &&
      protocol === this.protocols[0] &&
      looksAt(store, this.keys)[same.look - 1] === this.idOf(scored)
    )
      this.resumed = same.look;
    const look = (earlier.length > 0 ? same?.look : this.resumed) ?? this.record(scored);
    const outcome = decide(riskOfLook(1 - this.goal.confidence, look));
    recordTest(store, { ...now, look, passed: outcome.passed });
    return outcome;
  }

  /** Counts a score that is only shown. */
  show(protocol: Protocol, scored: readonly RowResult[]): void {
    const now = this.describe(protocol, scored);
    if (!standingPass(testsOf(this.measurer.session.store, now.tested), now)) this.record(scored);
  }

  /** The goal, with the baseline that it compares with. */
  private get asked(): object {
    const { baseline } = this.measurer;
    return { ...this.goal, baseline: baseline && identify(this.measurer, [baseline]) };
  }

  private get keys(): string[] {
    return this.rows.map(({ task }) => task.key.slice(0, 16));
  }

  private describe(protocol: Protocol, scored: readonly RowResult[]): Omit<Test, 'look' | 'passed'> {
    return {
      tested: fingerprint([
        identify(this.measurer, [protocol]),
        this.rows.map(({ instance }) => withoutTeachersKey(instance)),
      ]),
      goal: fingerprint(this.asked),
      answers: fingerprint(scored.map((each) => answerOf(each, this.goal))),
      grades: fingerprint(gradesOf(scored, this.goal)),
    };
  }

  /** Stored looks are filed under this, so it must never change. */
  private idOf(scored: readonly RowResult[]): string {
    const { measurer, protocols, goal } = this;
    return fingerprint([...identify(measurer, protocols), this.asked, gradesOf(scored, goal)]);
  }

  private record(scored: readonly RowResult[]): number {
    const { measurer, goal } = this;
    this.number ??= recordLook(measurer.session.store, this.idOf(scored), 1 - goal.confidence, this.keys);
    return this.number;
  }
}

/**
 * A pass that no later test of its goal has withdrawn. Testing it again can only withdraw it, so that is no new
 * chance. But where the same answers now get other grades, the rules have changed, and it does not count.
 */
function standingPass(newestFirst: readonly Test[], now: Pick<Test, 'answers' | 'grades'>): Test | undefined {
  return newestFirst.find(
    (test) =>
      test.passed &&
      test === newestFirst.find(({ goal }) => goal === test.goal) &&
      (test.answers !== now.answers || test.grades === now.grades),
  );
}
