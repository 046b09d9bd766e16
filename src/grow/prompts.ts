import type { NamedModel } from '../model/types.ts';
import type { Action, Prompt } from '../protocol/types.ts';
import { pairedDifference } from '../stats/summary.ts';
import { singleCall } from './build.ts';
import type { Candidate, Proposal } from './candidate.ts';
import { MOST_EXAMPLES } from './plan.ts';
import { race } from './race.ts';
import type { Search } from './search.ts';

const ROUNDS = 3;
/** Longer prompts are not tried when the target is further off than this many more gains like the last. */
const ROUNDS_OF_HOPE = 3;
const NEAREST_EXAMPLES = 4;
const LESSON_TOKENS = 200;
/** Beside other models, one this much less accurate can still serve as a cheap voter. */
const CHEAP_VOTER_SHARE = 0.5;
/** Under this accuracy, a model's votes are not worth a pilot. */
const WEAKEST_VOTER = 0.25;

interface Edit {
  words: string;
  change: Prompt;
}

const withExamples = (count: number, pick: 'nearest' | 'fixed'): Edit => ({
  words: `${count} ${pick} example${count === 1 ? '' : 's'}`,
  change: { examples: { count, pick } },
});
const withLessons = (lessons: number): Edit => ({
  words: `${lessons} tokens of lessons`,
  change: { lessons },
});

/** Each thing that can be added to a plain prompt. */
export function additions({ view, experience }: Search): Edit[] {
  const pool = experience.examples.length;
  const oneOfEach = Math.min(8, Math.max(NEAREST_EXAMPLES, view.labels?.length ?? 0));
  return [
    ...(view.answerSchema ? [{ words: 'constrained output', change: { constrain: true } }] : []),
    ...(pool > 0 ? [withExamples(Math.min(pool, oneOfEach), 'fixed')] : []),
    ...(pool > 2 * NEAREST_EXAMPLES ? [withExamples(NEAREST_EXAMPLES, 'nearest')] : []),
    ...(experience.lessons.length > 0 ? [withLessons(LESSON_TOKENS)] : []),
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

function edited(search: Search, parent: Candidate, { words, change }: Edit): Proposal[] {
  const action = parent.action && { ...parent.action, ...change };
  return action ? [{ protocol: singleCall(search.experience, action), edit: words, parent, action }] : [];
}

/** The single calls to a model that finished, the most accurate first. */
export function singlesOf(search: Search, model: NamedModel): Candidate[] {
  return search.front(search.finishers.filter(({ action }) => action?.model === model.name));
}

/** Races additions to one model's prompt, then combines those that helped. */
export async function editPrompt(search: Search, model: NamedModel, plain: Candidate): Promise<void> {
  const stage = `Trying prompts on ${model.name}`;
  const edits = additions(search);
  if (search.isSafe(plain)) await race(search, [plain], { stage });
  if (search.isSafe(plain)) return;
  const usefulShare =
    singlesOf(search, model).length === search.finishers.length ? undefined : CHEAP_VOTER_SHARE;
  await race(search, [plain, ...edits.flatMap((edit) => edited(search, plain, edit))], {
    stage,
    usefulShare,
  });

  const correct = ({ scores }: Candidate) => scores.map((score) => score.correct);
  const helpful = edits.filter((edit) => {
    const [tried] = edited(search, plain, edit).flatMap((proposal) => search.admit(proposal));
    return tried && pairedDifference(correct(tried), correct(plain)).mean > 0;
  });
  let parent = plain;
  for (let round = 2; round <= ROUNDS; round++) {
    const singles = singlesOf(search, model);
    const safe = singles.findLast((single) => search.isSafe(single));
    const best = safe ?? singles[0];
    if (!best?.action || best === parent) return;
    const { accuracy } = search.standing(best);
    const lastGain = accuracy - search.standing(parent).accuracy;
    if (!safe && search.odds.accuracyNeeded - accuracy > ROUNDS_OF_HOPE * lastGain) return;
    const { action } = best;
    const pool = search.experience.examples.length;
    const isNew = ({ change }: Edit) => Object.keys(change).every((key) => !(key in action));
    const next = [
      ...resized(action, 0.5, pool),
      ...(safe ? [] : [...helpful.filter(isNew), ...resized(action, 2, pool)]),
    ];
    await race(
      search,
      next.flatMap((edit) => edited(search, best, edit)),
      { stage },
    );
    parent = best;
  }
}

/**
 * A race compares single calls, but a model that loses one may still win a vote, or err on other rows than the
 * winner. So the best prompt of a model that no race kept is measured to the end, if a vote of it could be cheapest.
 */
export async function keepAsVoter(search: Search, model: NamedModel): Promise<void> {
  if (search.maxCalls === 1 || singlesOf(search, model).length > 0) return;
  const priceOfVote = (single: Candidate) => {
    const { price, accuracy } = search.standing(single);
    return accuracy < WEAKEST_VOTER ? Infinity : (2 * price) / accuracy;
  };
  const [best] = search.candidates
    .filter((each) => each.action?.model === model.name && priceOfVote(each) < search.safePrice)
    .sort((a, b) => priceOfVote(a) - priceOfVote(b));
  if (best) await search.measure(best, search.rows.length, `Measuring ${model.name} as a voter`);
}
