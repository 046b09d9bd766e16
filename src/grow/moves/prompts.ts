import { readsPrompt } from '../../model/abilities.ts';
import type { NamedModel } from '../../model/types.ts';
import type { Action } from '../../protocol/types.ts';
import { pairedDifference } from '../../stats/summary.ts';
import { rebuilt } from '../build.ts';
import type { Candidate } from '../candidate.ts';
import { type Move, onEveryRow, type Rounds } from '../move.ts';
import { MOST_EXAMPLES } from '../plan.ts';
import type { StudyView } from '../study.ts';
import { CONSTRAINED, type Edit, editableCalls, edited, singlesOf } from './single-calls.ts';

const ROUNDS = 3;
/** The most additions, and the most ways to resize examples and lessons. */
const MOST_EDITS = { added: 8, resized: 4 };
/** Longer prompts are not tried when the target is further off than this many more gains like the last. */
const ROUNDS_OF_HOPE = 3;
const NEAREST_EXAMPLES = 4;
const LESSON_TOKENS = 200;
const SHORTLIST = 5;
/** Beside other models, one this much less accurate can still serve as a cheap voter. */
const CHEAP_VOTER_SHARE = 0.5;
/** Under this accuracy, a model's votes are not worth a pilot. */
const WEAKEST_VOTER = 0.25;

const withExamples = (count: number, pick: 'nearest' | 'fixed'): Edit => ({
  words: `${count} ${pick} example${count === 1 ? '' : 's'}`,
  change: { examples: { count, pick } },
});
const withLessons = (lessons: number): Edit => ({
  words: `${lessons} tokens of lessons`,
  change: { lessons },
});

/** Each thing that can be added to a plain prompt. */
function additions({ view, learned, plan: { embedder } }: StudyView): Edit[] {
  const pool = learned.examples.length;
  const oneOfEach = Math.min(8, Math.max(NEAREST_EXAMPLES, view.labels?.length ?? 0));
  const retrievals = [
    ...(pool > 2 * NEAREST_EXAMPLES ? [withExamples(NEAREST_EXAMPLES, 'nearest')] : []),
    ...(learned.lessons.length > 0 ? [withLessons(LESSON_TOKENS)] : []),
  ];
  const byMeaning = ({ words, change }: Edit): Edit => ({
    words: `${words}, chosen by meaning`,
    change: { ...change, embedder: embedder && { name: embedder.name, fingerprint: embedder.fingerprint } },
  });
  const shortlist = Math.min(SHORTLIST, Math.ceil((learned.student?.classifier.labels.length ?? 0) / 2));
  return [
    ...(view.answerSchema ? [CONSTRAINED] : []),
    ...(pool > 0 ? [withExamples(Math.min(pool, oneOfEach), 'fixed')] : []),
    ...retrievals,
    ...(embedder ? retrievals.map(byMeaning) : []),
    ...(shortlist > 0 ? [{ words: `the student's shortlist of ${shortlist}`, change: { shortlist } }] : []),
    { words: 'the prompt twice', change: { repeat: 2 } },
  ];
}

/** Less of what the action has, or more. */
function resized({ examples, lessons }: Action, factor: number, pool: number): Edit[] {
  const count = examples ? Math.min(pool, MOST_EXAMPLES, Math.ceil(examples.count * factor)) : 0;
  return [
    ...(examples ? [withExamples(count, examples.pick)] : []),
    ...(lessons ? [withLessons(Math.ceil(lessons * factor))] : []),
  ];
}

/** Races additions to one model's prompt, then combines those that helped. */
export async function* editPrompt(study: StudyView, model: NamedModel, plain: Candidate): Rounds {
  const activity = `Trying prompts on ${model.name}`;
  const edits = additions(study);
  if (study.isSafe(plain)) yield { proposals: [plain], activity, trial: 'race' };
  if (study.isSafe(plain)) return;
  const usefulShare =
    singlesOf(study, model).length === study.finishers.length ? undefined : CHEAP_VOTER_SHARE;
  const proposals = [plain, ...edits.flatMap((edit) => edited(study, plain, edit))];
  yield { proposals, activity, trial: 'race', usefulShare };

  const correct = ({ scores }: Candidate) => scores.map((score) => score.correct);
  const helpful = edits.filter((edit) => {
    const [tried] = edited(study, plain, edit).map(({ protocol }) => study.find(protocol));
    return tried && pairedDifference(correct(tried), correct(plain)).mean > 0;
  });
  let parent = plain;
  for (let round = 2; round <= ROUNDS; round++) {
    const singles = singlesOf(study, model);
    const safe = singles.findLast((single) => study.isSafe(single));
    const best = safe ?? singles[0];
    if (!best?.action || best === parent) return;
    const { accuracy } = study.standing(best);
    const lastGain = accuracy - study.standing(parent).accuracy;
    if (!safe && study.odds.accuracyNeeded - accuracy > ROUNDS_OF_HOPE * lastGain) return;
    const { action } = best;
    const pool = study.learned.examples.length;
    const isNew = ({ change }: Edit) => Object.keys(change).every((key) => !(key in action));
    const next = [
      ...resized(action, 0.5, pool),
      ...(safe ? [] : [...helpful.filter(isNew), ...resized(action, 2, pool)]),
    ];
    yield { proposals: next.flatMap((edit) => edited(study, best, edit)), activity, trial: 'race' };
    parent = best;
  }
}

/**
 * A race compares single calls, but a model that loses one may still win a vote, or err on other rows than the
 * winner. So the best prompt of a model that no race kept is measured to the end, if a vote of it could be cheapest.
 */
async function* keepAsVoter(study: StudyView, model: NamedModel): Rounds {
  if (study.maxCalls === 1 || singlesOf(study, model).length > 0) return;
  const priceOfVote = (single: Candidate) => {
    const { price, accuracy } = study.standing(single);
    return accuracy < WEAKEST_VOTER ? Infinity : (2 * price) / accuracy;
  };
  const [best] = study.candidates
    .filter((each) => each.action?.model === model.name && priceOfVote(each) < study.safePrice)
    .sort((a, b) => priceOfVote(a) - priceOfVote(b));
  if (best) yield { proposals: [best], activity: `Measuring ${model.name} as a voter` };
}

/** Examples, lessons, constrained output and repetition. */
export const prompts: Move = {
  name: 'prompts',
  mostCalls(plan) {
    const edits = ROUNDS * MOST_EDITS.added + (ROUNDS - 1) * MOST_EDITS.resized;
    return onEveryRow(plan, edits, plan.models.filter(readsPrompt));
  },
  async *propose(study) {
    for (const { plain, model } of editableCalls(study)) {
      if (study.standing(plain).price < study.safePrice) yield* editPrompt(study, model, plain);
    }
    for (const model of study.models) yield* keepAsVoter(study, model);
  },
  vary: (study, protocol) =>
    (study.models.some(readsPrompt) ? additions(study) : []).map(({ words, change }) => ({
      edit: words,
      protocol: rebuilt(protocol, (action) => ({ ...action, ...change })),
    })),
};
