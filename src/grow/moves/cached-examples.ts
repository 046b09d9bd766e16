import { estimateTokens } from '../../core/cost.ts';
import { plainAction } from '../../engine/plain-call.ts';
import type { NamedModel, Usage } from '../../model/types.ts';
import type { Learned } from '../../protocol/artefacts.ts';
import type { Action } from '../../protocol/types.ts';
import { mean } from '../../stats/summary.ts';
import { singleCall } from '../build.ts';
import type { Candidate } from '../candidate.ts';
import { type Move, onEveryRow, type Rounds } from '../move.ts';
import { FIRST_BATCH } from '../plan.ts';
import type { StudyView } from '../study.ts';
import { editableCalls, singlesOf } from './single-calls.ts';

/** Services cache from 1,024, 2,048 or 4,096 tokens. These leave room for the error of an estimate. */
const CACHED_LENGTHS = [1400, 2700, 5400];
const MOST_FIXED_EXAMPLES = 128;

const inputPrice = (model: NamedModel, usage: Omit<Usage, 'outputTokens'>) =>
  model.priceOf?.({ usage: { ...usage, outputTokens: 0 } }) ?? 0;
const cachedPrice = (model: NamedModel, tokens: number) =>
  inputPrice(model, { inputTokens: tokens, cachedTokens: tokens });
const plainPrice = (model: NamedModel, tokens: number) => inputPrice(model, { inputTokens: tokens });
const discounts = (model: NamedModel) =>
  model.hasPromptCache === true && cachedPrice(model, 1) < plainPrice(model, 1);

const withFixed = (action: Action, count: number): Action => ({
  ...action,
  examples: { count, pick: 'fixed' },
});
const poolOf = ({ examples }: Learned) => examples.slice(0, MOST_FIXED_EXAMPLES);

/** The characters with which all these texts begin. */
function commonStart(texts: readonly string[]): string {
  const [first = '', last = first] = [texts.toSorted().at(0), texts.toSorted().at(-1)];
  let length = 0;
  while (length < first.length && first[length] === last[length]) length++;
  return first.slice(0, length);
}

/** The tokens of the shared start of a prompt: with no examples, then with one, two and so on. */
function sharedLengths({ view, rows, learned }: StudyView): number[] {
  const start = commonStart(rows.map(({ task }) => view.render(task.fields)));
  const opening = start.slice(0, start.lastIndexOf('\n') + 1);
  const lengths = [estimateTokens(opening)];
  for (const { input, answer } of poolOf(learned))
    lengths.push((lengths.at(-1) ?? 0) + estimateTokens(view.render(input).slice(opening.length) + answer));
  return lengths;
}

function warnOfLateInstructions({ view, rows, measurer }: StudyView): void {
  const backwards = rows.map(({ task }) => view.render(task.fields).split('').reverse().join(''));
  const tokens = estimateTokens(commonStart(backwards));
  if (tokens < (CACHED_LENGTHS[0] ?? 0) / 2 || new Set(backwards).size < 2) return;
  measurer.session.warn(
    `About ${tokens} tokens of \`taskTemplate\` come after the row's fields, where a prompt cache cannot hold them. Putting the fields last may cost less.`,
  );
}

/** Tries the fewest examples that reach each length in turn, until the service caches them. */
async function* lengthen(study: StudyView, model: NamedModel, parent: Candidate, lengths: number[]): Rounds {
  const [opening = 0] = lengths;
  const activity = `Trying examples that ${model.name} can cache`;
  const rest = study.standing(parent).price - plainPrice(model, opening);
  // With less than its opening would cost, that is cached already.
  if (!parent.action || rest < 0) return;
  for (const least of CACHED_LENGTHS.filter((each) => each > opening)) {
    const count = lengths.findIndex((length) => length >= least);
    const tokens = lengths[count];
    if (tokens === undefined || rest + cachedPrice(model, tokens) >= study.safePrice) return;
    const action = withFixed(parent.action, count);
    const edit = `${count} fixed examples, enough to be cached`;
    const proposals = [{ protocol: singleCall(study.learned, action), edit, parent, action }];
    const [trial] = yield { proposals, activity, trial: FIRST_BATCH };
    const halfway = rest + mean([cachedPrice(model, tokens), plainPrice(model, tokens)]);
    if (trial && trial.standing.price < halfway) return void (yield { proposals, activity, trial: 'race' });
  }
}

/**
 * Many fixed examples, which every row shares and the service caches, can cost less than a few nearest ones. They
 * can even cost less than none, by making long instructions long enough to be cached.
 */
export const cachedExamples: Move = {
  name: 'cached examples',
  mostCalls(plan) {
    const count = poolOf(plan.learned).length;
    return onEveryRow(plan, count && CACHED_LENGTHS.length, plan.models.filter(discounts)).map((limit) => {
      const action = withFixed(plainAction(limit.model, plan.measurer.domain), count);
      return { ...limit, protocol: singleCall(plan.learned, action) };
    });
  },
  async *propose(study) {
    const calls = editableCalls(study).filter(({ model }) => discounts(model));
    if (calls.length === 0 || !study.pricing.inDollars) return;
    warnOfLateInstructions(study);
    const lengths = sharedLengths(study);
    for (const { plain, model } of calls) {
      const bare = singlesOf(study, model).filter(
        ({ parent, action }) => parent === plain && action?.reasoning,
      );
      yield* lengthen(study, model, bare.findLast((each) => study.isLikely(each)) ?? plain, lengths);
    }
  },
};
