import { mapConcurrently } from '../core/async.ts';
import { StoppedError } from '../core/errors.ts';
import { excerpt } from '../core/format.ts';
import { modelsThatGrade } from '../domain/teacher.ts';
import type { Domain } from '../domain/types.ts';
import { compileProtocol } from '../engine/program.ts';
import type { Environment, Program } from '../engine/types.ts';
import type { NamedModel } from '../model/types.ts';
import { hasFallback, type Protocol } from '../protocol/types.ts';
import type { Session } from '../session/session.ts';
import { type RunKind, saveRun, saveTrace } from '../store/runs.ts';
import { Grader, isFault, type RowResult } from './grader.ts';
import { Keys } from './keys.ts';
import { type Pace, runRows } from './row-runner.ts';
import type { Row } from './split.ts';
import { gradedTrace, type Trace } from './traces.ts';

export interface MeasureOptions extends Pace {
  trace?: boolean;
  /** On sealed rows a fault can be neither scored nor dropped, so it stops the run. */
  stopAtFault?: boolean;
}

export function stopFor({ row, grade, reason }: RowResult, where: string): StoppedError {
  const which = row.task.id === undefined ? '' : ` (id ${excerpt(row.task.id)})`;
  const isVerifier = grade === 'verifier_error';
  const remedy = isVerifier
    ? 'Mend the rule or judge'
    : 'When the service takes it again, or you have mended what it refuses';
  const problem = `${isVerifier ? 'The verifier' : 'A model call'} failed on ${where}${which}: ${reason?.replace(/\.$/, '')}.`;
  return new StoppedError(
    isVerifier ? 'verifier' : 'outage',
    `${problem} ${remedy}, run the same command to resume.`,
  );
}

/** Runs protocols over labelled rows of one domain, and grades them. */
export class Measurer {
  readonly domain: Domain;
  readonly session: Session;
  readonly grader: Grader;
  /** Set where the keys are a teacher's answers. */
  readonly keys: Keys | undefined;
  readonly outOfFold: NonNullable<Environment['outOfFold']> = new WeakMap();
  /** The protocol that results are paired with, if any. */
  baseline: Protocol | undefined;
  private readonly pairings = new Map<Row, () => Promise<RowResult>>();

  constructor(domain: Domain, session: Session) {
    this.domain = domain;
    this.session = session;
    this.keys = domain.teacher && new Keys(domain, domain.teacher, session);
    this.grader = new Grader(domain, session, this.keys);
  }

  /** Loads the models that these protocols and the domain's judges and teacher need, and checks that all fits. */
  async prepare(protocols: readonly Protocol[]): Promise<void> {
    await this.session.load(modelsThatGrade(this.domain), protocols);
    for (const protocol of protocols) this.compile(protocol);
    if (protocols.some(hasFallback))
      this.session.warn('Only the first child of a `fallback` is measured, and with no deadline.');
  }

  /** From now on, a result on one of these rows says how `baseline` does there. It answers each once, when first needed. */
  pairWith(baseline: Protocol, rows: readonly Row[]): void {
    const program = this.compile(baseline);
    this.baseline = baseline;
    for (const row of rows) {
      let answered: Promise<RowResult> | undefined;
      this.pairings.set(row, () => (answered ??= this.answerAlone(program, row)));
    }
  }

  async answer(program: Program, row: Row): Promise<RowResult> {
    const own = await this.answerAlone(program, row);
    const paired = this.pairings.get(row);
    return paired ? { ...own, baseline: await paired() } : own;
  }

  private async answerAlone(program: Program, row: Row): Promise<RowResult> {
    if (this.keys) await this.keys.give(row);
    return this.grader.score(row, await program(row.task, { signal: this.session.signal }));
  }

  measure(protocol: Protocol, rows: readonly Row[], options: MeasureOptions): Promise<RowResult[]> {
    const { trace = false, stopAtFault, ...pace } = options;
    const program = this.compile(protocol, { trace });
    const measureRow = async (row: Row) => {
      const result = await this.answer(program, row);
      const fault = stopAtFault && [result, result.baseline].find((each) => each && isFault(each.grade));
      if (fault) throw stopFor({ ...result, ...fault }, 'a sealed row');
      return result;
    };
    return runRows(this.session, rows, measureRow, pace);
  }

  traces(scored: readonly RowResult[]): Promise<Trace[]> {
    return mapConcurrently(scored, this.session.concurrency, (each) =>
      gradedTrace(this.domain, this.grader, each),
    );
  }

  save(id: string, kind: RunKind, record: unknown, traces: readonly Trace[]): void {
    const { store } = this.session;
    store.transaction(() => {
      saveRun(store, id, kind, record);
      traces.forEach((trace, position) => {
        saveTrace(store, id, position, trace);
      });
    });
  }

  /** A loaded model whose stored draws, and logged answers, are not paid for again. A logged answer cannot be timed. */
  readonly model = (name: string | undefined): NamedModel => {
    const model = this.session.model(name);
    return this.keys && !this.session.isTimed ? this.keys.withLogs(model) : model;
  };

  compile(protocol: Protocol, changes: Partial<Environment> = {}): Program {
    const { domain, session, outOfFold } = this;
    return compileProtocol(protocol, {
      domain,
      ...session.reach(true),
      model: this.model,
      outOfFold,
      ...changes,
    });
  }
}
