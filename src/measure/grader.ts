import { OutOfSamples, ProviderError, VerifierError } from '../core/errors.ts';
import type { Answer, Domain, JudgeRule, Verdict } from '../domain/types.ts';
import type { Outcome, Result } from '../engine/types.ts';
import type { Model, Reply } from '../model/types.ts';
import { judgeCap } from '../patterns/ask.ts';
import { judgeAnswer } from '../patterns/grade.ts';
import type { Session } from '../session/session.ts';
import { filingOf, withStoredDraws } from '../session/stored-draws.ts';
import { drawLog } from '../store/draws.ts';
import type { Keys } from './keys.ts';
import type { Row } from './split.ts';

export type Grade = 'correct' | 'wrong' | Exclude<Outcome, 'answered'>;

export const GRADES: readonly Grade[] = [
  'correct',
  'wrong',
  'malformed',
  'truncated',
  'abstained',
  'provider_error',
  'verifier_error',
];

export const isFault = (grade: Grade) => grade === 'provider_error' || grade === 'verifier_error';

/** One protocol's answer to one labelled row. It keeps all that a claim could be about, so a new claim needs no new measuring. */
export interface RowResult {
  /** With its key. */
  row: Row;
  /** With the answer, its time and its cost. */
  result: Result;
  grade: Grade;
  /** The critic's words, or what went wrong. */
  reason?: string;
  fields?: Verdict['fields'];
  /** Where answers are labels: those of the key and those of the answer, if each has any. */
  labels?: { key?: string[]; given?: string[] };
  /** Set where a teacher gave no usable answer, and says why. */
  lacksKey?: string;
  /** How the baseline did on this row, where a claim compares with one. */
  baseline?: Pick<RowResult, 'grade' | 'reason'>;
}

/**
 * A judge as a model from task, answer and criterion to a verdict in JSON. Storing that, and not its raw
 * reply, keeps nonsense out of the store, so that it is asked again next time.
 */
function storedJudge(session: Session, { model: name, maxTokens }: JudgeRule): Model {
  const judge = session.liveModel(name);
  const lasting = drawLog<Reply>(session.store, false);
  const call: Model = async ({ messages }, context) => {
    const [task = '', answer = '', criterion = ''] = messages.map(({ content }) => content);
    let paid: Pick<Reply, 'usage' | 'usd'> = { usage: null };
    const model: Model = async (request) => {
      const reply = await judge.call(request, context);
      paid = { usage: reply.usage, usd: reply.usd };
      return reply;
    };
    const verdict = await judgeAnswer(
      model,
      { task, answer, criterion },
      { maxTokens: maxTokens ?? judgeCap(judge) },
    );
    return { text: JSON.stringify(verdict), finish: 'stop', ...paid };
  };
  return withStoredDraws(
    { name, identity: `verdict of ${filingOf(judge)}`, call, priceOf: judge.priceOf },
    session.dates.logFor(judge, () => lasting),
    (key, cost) => session.onDraw?.(key, cost),
  );
}

/** Grades answers against their keys, each distinct answer to a row once. */
export class Grader {
  private readonly domain: Domain;
  private readonly session: Session;
  private readonly keys: Keys | undefined;
  private readonly verdicts = new WeakMap<Row, Map<string, Promise<Verdict>>>();
  private readonly keyLabels = new WeakMap<Row, string[] | undefined>();
  private readonly answerLabels = new Map<string, string[] | undefined>();
  private readonly judges = new Map<JudgeRule, Model>();

  constructor(domain: Domain, session: Session, keys?: Keys) {
    this.keys = keys;
    this.domain = domain;
    this.session = session;
  }

  /** Rejects with `VerifierError` if a rule or judge breaks. */
  verdict(answer: Answer, row: Row): Promise<Verdict> {
    const known = this.verdicts.get(row) ?? new Map<string, Promise<Verdict>>();
    const found = known.get(answer.text);
    if (found) return found;
    const verdict = this.decide(answer, row);
    this.verdicts.set(row, known.set(answer.text, verdict));
    return verdict;
  }

  /** A fault counts as not right. */
  async isRight(answer: Answer, row: Row): Promise<boolean> {
    try {
      return (await this.verdict(answer, row)).passed;
    } catch (error) {
      if (error instanceof VerifierError) return false;
      throw error;
    }
  }

  async score(row: Row, result: Result): Promise<RowResult> {
    const scored = await this.grade(row, result);
    const { domain, keyLabels } = this;
    if (!domain.classes) return scored;
    if (!keyLabels.has(row)) keyLabels.set(row, domain.keyLabelsOf(row.instance));
    const given = result.outcome === 'answered' ? result.answer : undefined;
    return { ...scored, labels: { key: keyLabels.get(row), given: given && this.labelsOf(given) } };
  }

  /** Replays meet the same few answers very many times. */
  private labelsOf(answer: Answer): string[] | undefined {
    const { domain, answerLabels } = this;
    if (!answerLabels.has(answer.text)) answerLabels.set(answer.text, domain.classes?.labelsOf(answer));
    return answerLabels.get(answer.text);
  }

  private async grade(row: Row, result: Result): Promise<RowResult> {
    const { outcome, answer, reason } = result;
    const noKey = this.keys && (await this.keys.give(row));
    if (noKey?.isFault) return { row, result, grade: 'provider_error', reason: noKey.reason };
    const gap = noKey && { lacksKey: noKey.reason };
    if (outcome !== 'answered' || !answer)
      return { row, result, grade: outcome === 'answered' ? 'abstained' : outcome, reason, ...gap };
    if (gap) return { row, result, grade: 'wrong', reason: gap.lacksKey, ...gap };
    try {
      const { passed, malformed, message, code, fields } = await this.verdict(answer, row);
      const grade = passed ? 'correct' : malformed ? 'malformed' : 'wrong';
      return { row, result, grade, reason: passed ? undefined : (message ?? code), fields };
    } catch (error) {
      if (error instanceof VerifierError)
        return { row, result, grade: 'verifier_error', reason: error.message };
      throw error;
    }
  }

  private async decide(answer: Answer, row: Row): Promise<Verdict> {
    const verdict = await this.domain.grade(answer, row.instance);
    for (const rule of verdict.passed ? this.domain.judges : []) {
      const brief = [this.domain.render(row.task.fields), answer.text, rule.criterion(row.instance)];
      const { passed, reason } = await this.ask(rule, brief, row);
      if (!passed) return { ...verdict, passed, code: 'JUDGE_REJECTED', message: reason };
    }
    return verdict;
  }

  private async ask(
    rule: JudgeRule,
    brief: string[],
    row: Row,
  ): Promise<{ passed: boolean; reason: string }> {
    const judge = this.judges.get(rule) ?? storedJudge(this.session, rule);
    this.judges.set(rule, judge);
    try {
      const messages = brief.map((content) => ({ role: 'user' as const, content }));
      const reply = await judge(
        { messages, maxTokens: 1 },
        { signal: this.session.signal, instance: row.task },
      );
      return JSON.parse(reply.text) as { passed: boolean; reason: string };
    } catch (error) {
      if (!(error instanceof ProviderError || error instanceof OutOfSamples)) throw error;
      throw new VerifierError(`The judge ${rule.model} failed: ${error.message}`, { cause: error });
    }
  }
}
