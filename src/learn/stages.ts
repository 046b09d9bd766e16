import { ProviderError, VerifierError } from '../core/errors.ts';
import { compileProtocol } from '../engine/program.ts';
import { compilePrompt } from '../engine/prompt.ts';
import type { Result } from '../engine/types.ts';
import { adviceIn, distillationPrompt, type Episode, lessonsOf } from '../experience/distil.ts';
import type { Teaching } from '../experience/library.ts';
import { tokensOf } from '../experience/retrieve.ts';
import type { RowResult } from '../measure/grader.ts';
import type { Measurer } from '../measure/measurer.ts';
import type { Row } from '../measure/split.ts';
import type { NamedModel } from '../model/types.ts';
import type { Action, FrozenLesson, Protocol } from '../protocol/types.ts';
import type { Stages } from './pipeline.ts';

/** Room for one sentence, and for hidden reasoning before it. */
const ADVICE_CAP = { terse: 80, reasoning: 2048 };

export interface Learner {
  measurer: Measurer;
  /** The most tokens of lessons in a prompt. */
  lessonTokens: number;
  constrain: boolean;
  distiller: NamedModel | undefined;
}

interface Pair<T> {
  withLessons: T;
  without: T;
}

/** One row on its way through the stages, each of which fills in a part. */
export interface Attempt {
  row: Row;
  retrieved: FrozenLesson[];
  results?: Pair<Result>;
  scores?: Pair<RowResult>;
  teaching?: Teaching;
}

export const isRight = (scored: RowResult | undefined) => scored?.grade === 'correct';

function actionOf({ lessonTokens, constrain }: Learner, hasLessons: boolean): Action {
  return {
    kind: 'action',
    name: 'explore',
    task: '{{task}}',
    temperature: 0,
    constrain,
    lessons: hasLessons ? lessonTokens : undefined,
    flags: [],
    onSuccess: [],
    onFailure: [],
  };
}

function protocolOf(action: Action, lessons: FrozenLesson[]): Protocol {
  const root = { kind: 'action' as const, name: action.name };
  return { notes: [], symbols: [], definitions: [action], postconditions: [], root, examples: [], lessons };
}

/** A fault says nothing about an answer, so nothing may be learned from it. */
function unlessFault(scored: RowResult): RowResult {
  if (scored.grade === 'provider_error') throw new ProviderError(scored.reason ?? '', { retryable: false });
  if (scored.grade === 'verifier_error') throw new VerifierError(scored.reason);
  return scored;
}

function episodeOf(
  { measurer: { domain } }: Learner,
  row: Row,
  { withLessons, without }: Pair<RowResult>,
): Episode {
  const { grade, result, reason } = withLessons;
  const isMistake = grade !== 'correct' && grade !== 'abstained';
  return {
    task: domain.render(row.task.fields),
    input: row.task.fields,
    answer: domain.solutionOf(row.instance) ?? [withLessons, without].find(isRight)?.result.answer?.text,
    isLabel: domain.labels !== undefined,
    mistake: isMistake
      ? { answer: result.answer?.text ?? '', critique: reason ?? 'It is wrong.' }
      : undefined,
  };
}

/** A row that the model gets right unaided needs no advice, unless it is too long to be shown as a case. */
async function adviceFor(learner: Learner, row: Row, episode: Episode, wasEasy: boolean) {
  const { distiller, lessonTokens, measurer } = learner;
  const { input, answer, mistake } = episode;
  if (!distiller || (answer === undefined && !mistake)) return undefined;
  if (wasEasy && tokensOf({ zone: 'golden', input, answer }) <= lessonTokens) return undefined;
  const maxTokens = distiller.terse ? ADVICE_CAP.terse : ADVICE_CAP.reasoning;
  const request = { messages: distillationPrompt(episode), maxTokens, temperature: 0 };
  return adviceIn(
    await distiller.call(request, { signal: measurer.session.signal, instance: row.task }),
    episode,
  );
}

/** Lessons get credit or blame only where they changed the outcome. If the answer is a case's own, only for that. */
function creditOf(
  { measurer }: Learner,
  retrieved: FrozenLesson[],
  scores: Pair<RowResult>,
): Teaching['credit'] {
  const { withLessons, without } = scores;
  if (isRight(withLessons) === isRight(without)) return undefined;
  const copied = retrieved.filter(
    ({ answer }) =>
      answer !== undefined && measurer.domain.read(answer).key === withLessons.result.answer?.key,
  );
  return {
    count: isRight(withLessons) ? 'helpful' : 'harmful',
    lessons: copied.length === 0 ? retrieved : retrieved.filter((each) => each.text || copied.includes(each)),
  };
}

/** The stages of `learn` for a library that stands still. They change nothing but their attempt. */
export function learningStages(learner: Learner, lessons: FrozenLesson[]): Stages<Attempt> {
  const { domain, model, grader, keys } = learner.measurer;
  const environment = { domain, model };
  const action = actionOf(learner, lessons.length > 0);
  const protocol = protocolOf(action, lessons);
  const prompt = compilePrompt(action, protocol, domain);
  const aided = compileProtocol(protocol, environment);
  const unaided = compileProtocol(protocolOf(actionOf(learner, false), []), environment);

  return {
    retrieve(attempt) {
      attempt.retrieved = prompt.lessonsFor(attempt.row.task.fields);
    },
    async explore(attempt, signal) {
      const { row, retrieved } = attempt;
      await keys?.give(row);
      const without = await unaided(row.task, { signal });
      const withLessons = retrieved.length === 0 ? without : await aided(row.task, { signal });
      attempt.results = { withLessons, without };
    },
    async score(attempt) {
      const { row, results } = attempt;
      attempt.scores = results && {
        withLessons: unlessFault(await grader.score(row, results.withLessons)),
        without: unlessFault(await grader.score(row, results.without)),
      };
    },
    async update(attempt) {
      const { row, retrieved, scores } = attempt;
      if (!scores) return;
      if (await keys?.give(row)) {
        attempt.teaching = { row: row.task.key, lessons: [], credit: undefined };
        return;
      }
      const episode = episodeOf(learner, row, scores);
      const advice = await adviceFor(learner, row, episode, Object.values(scores).every(isRight));
      attempt.teaching = {
        row: row.task.key,
        lessons: lessonsOf(episode, advice),
        credit: creditOf(learner, retrieved, scores),
      };
    },
  };
}
