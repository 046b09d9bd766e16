import { addCost, type Cost, NO_COST, scaleCost } from '../core/cost.ts';
import { plural } from '../core/format.ts';
import type { Teacher } from '../domain/types.ts';
import { defaultCap } from '../engine/requests.ts';
import { queryOf } from '../experience/examples.ts';
import { wordsOf } from '../experience/retrieve.ts';
import { needsBuying } from '../measure/keys.ts';
import type { Row } from '../measure/split.ts';
import { labelNamesOf } from '../measure/teaching.ts';
import { estimateUsage, worstUsage } from '../model/tokens.ts';
import type { ModelRequest, NamedModel } from '../model/types.ts';
import { judgeCap } from '../patterns/ask.ts';
import { callBounds, modelNameAt } from '../protocol/bounds.ts';
import { printProtocol } from '../protocol/print.ts';
import { actionsOf, type Protocol } from '../protocol/types.ts';
import { movesFor } from './moves/index.ts';
import { widened } from './moves/proposer/limits.ts';
import { ROWS_ASKED_TWICE, unloggedRows } from './moves/teacher.ts';
import { FIRST_BATCH, MOST_EXAMPLES, type Plan } from './plan.ts';

/** Room in a prompt, in tokens, for lessons, a critique and a judge's instructions. */
const OWN_WORDS = 4000;
/** The most replies that a judge or a repair quotes. */
const QUOTED_REPLIES = 3;
/** About how many keys are bought for a student before more stop helping. */
const FEWEST_KEYS = 500;
const KEYS_PER_LABEL = 25;
const TERSE_VERDICT_CAP = 128;
/** Stands in for a few sentences whose length nothing tells. */
const SHORT_REPLY = ' '.repeat(200);

export interface Estimate {
  rows: { search: number; training: number; sealed: number };
  /** With an empty store. Stored draws make it less. */
  least: Cost;
  /** For scale: each model and the baseline answer every search and sealed row once, as briefly as the key does. */
  onePass: Cost;
  /** With a teacher: its answers, as many as a student usually needs, and one pass of each other model over the search rows. */
  likely?: Cost;
  /** A ceiling: every edit survives its race, and every call has the longest prompt and fills its cap. */
  most: Cost;
}

export function rowCounts({ scoring, training, sealed }: Plan): Estimate['rows'] {
  return { search: scoring.length, training: training.length, sealed: sealed.length };
}

const total = (costs: Cost[]) => costs.reduce(addCost, NO_COST);

function costOfCall(model: NamedModel, usage: { inputTokens: number; outputTokens: number }): Cost {
  return {
    calls: 1,
    tokens: usage.inputTokens + usage.outputTokens,
    usd: model.priceOf?.({ usage }) ?? null,
  };
}

/** A request that is no smaller than any that the search, a judge or the protocol `given` sends to a model. */
function widestRequest(
  { measurer, models, learned, scoring, training, sealed }: Plan,
  model: NamedModel,
  given?: Protocol,
): ModelRequest {
  const { domain } = measurer;
  const rows = [...scoring, ...training, ...sealed];
  const longest = (texts: string[]) =>
    texts.reduce((most, text) => (Buffer.byteLength(text) > Buffer.byteLength(most) ? text : most), '');
  const actions = given ? actionsOf(given) : [];
  const capOf = (each: NamedModel) =>
    Math.max(defaultCap(each, domain), ...actions.map(({ maxTokens = 0 }) => maxTokens));
  const turns = Math.max(
    MOST_EXAMPLES + 2,
    ...actions.map(({ examples, repeat = 1 }) => (examples?.count ?? 0) + repeat),
  );
  const turn = [
    longest(rows.map(({ task }) => domain.render(task.fields))),
    longest(learned.examples.map(({ answer }) => answer)),
  ];
  const contents = [
    ...Array.from({ length: turns }, () => turn).flat(),
    ' '.repeat(OWN_WORDS + QUOTED_REPLIES * Math.max(...[model, ...models].map(capOf))),
    ...domain.judges.map((rule) => longest(rows.map(({ instance }) => rule.criterion(instance)))),
    given ? printProtocol(given) : '',
  ];
  return {
    messages: contents.map((content) => ({ role: 'user', content })),
    maxTokens: Math.max(
      capOf(model),
      judgeCap(model) ?? TERSE_VERDICT_CAP,
      ...domain.judges.map((rule) => (rule.model === model.name && rule.maxTokens) || 0),
    ),
    schema: domain.answerSchema,
  };
}

function costOfPass({ measurer: { domain, session }, models, baseline, scoring, sealed }: Plan): Cost {
  const inBaseline = baseline ? callBounds(baseline, baseline.root, modelNameAt) : [];
  const callers = [
    ...models.map((model) => ({ model, calls: 1 })),
    ...[...inBaseline].map(([name, calls]) => ({ model: session.liveModel(name), calls })),
  ];
  const answers = models.length + (baseline ? 1 : 0);
  const costOf = (model: NamedModel, content: string, text: string) => {
    const request = { messages: [{ role: 'user' as const, content }], maxTokens: defaultCap(model, domain) };
    return costOfCall(model, estimateUsage(request, { text }));
  };
  const costs = [...scoring, ...sealed].flatMap(({ task, instance }) => {
    const [prompt, reply] = [domain.render(task.fields), domain.solutionOf(instance) ?? SHORT_REPLY];
    const verdicts = domain.judges.map((rule) =>
      costOf(
        session.liveModel(rule.model),
        prompt + reply + rule.criterion(instance) + SHORT_REPLY,
        SHORT_REPLY,
      ),
    );
    return [
      ...callers.map(({ model, calls }) => scaleCost(costOf(model, prompt, reply), calls)),
      scaleCost(total(verdicts), answers),
    ];
  });
  return { ...total(costs), estimated: true };
}

function likelyCost(plan: Plan, teacher: Teacher): Cost {
  const {
    measurer: { domain },
    models,
    scoring,
    sealed,
  } = plan;
  const { labels } = domain;
  const reply = labels?.[0] ?? (domain.classes ? '' : SHORT_REPLY);
  const costOn = (model: NamedModel, rows: readonly Row[]) =>
    total(
      rows.map(({ task }) => {
        const messages = [{ role: 'user' as const, content: domain.render(task.fields) }];
        return costOfCall(model, estimateUsage({ messages, maxTokens: 1 }, { text: reply }));
      }),
    );
  const forStudent = plan.student ? Math.max(FEWEST_KEYS, KEYS_PER_LABEL * (labels?.length ?? 0)) : 0;
  const bought = [
    ...[...scoring, ...sealed].filter((row) => needsBuying(domain, row)),
    ...unloggedRows(plan).slice(0, forStudent),
    ...scoring.slice(0, ROWS_ASKED_TWICE),
  ];
  const costs = models.map((model) => costOn(model, model.name === teacher.model ? bought : scoring));
  return { ...total(costs), estimated: true };
}

/** Each text is embedded once, whichever moves use it. */
function costOfEmbedding({
  measurer,
  embedder,
  scoring,
  training,
  siblings,
  picked = [],
  sealed,
  learned,
}: Plan): Cost {
  if (!embedder) return NO_COST;
  const texts = [...scoring, ...training, ...siblings, ...picked, ...sealed].map(({ task }) =>
    queryOf(task.fields),
  );
  const names = labelNamesOf(measurer.domain).map(({ text }) => text);
  return total([...texts, ...names, ...learned.lessons.map(wordsOf)].map(embedder.mostCost));
}

/** What the run may cost, with no call made. Retries of failed calls come on top. */
export function estimate(plan: Plan): Estimate {
  const { measurer, models, proposer, scoring, sealed } = plan;
  const { domain, session } = measurer;
  const worstCall = (model: NamedModel, given?: Protocol) => {
    const usual = widestRequest(plan, model, given);
    const request = proposer ? widened(usual) : usual;
    const usages = model.worstCase
      ? [...scoring, ...sealed].flatMap(({ task }) => model.worstCase?.(request, { instance: task }) ?? [])
      : [worstUsage(request)];
    const most = (side: 'inputTokens' | 'outputTokens') =>
      usages.reduce((high, usage) => Math.max(high, usage[side]), 0);
    return costOfCall(model, { inputTokens: most('inputTokens'), outputTokens: most('outputTokens') });
  };
  const limits = movesFor(plan).flatMap((move) => move.mostCalls(plan));
  const usualCalls = new Map(models.map((model) => [model, worstCall(model)]));
  const paid = total(
    limits.map(({ model, calls, usage, protocol }) => {
      const usual = protocol ? undefined : usualCalls.get(model);
      return scaleCost(usage ? costOfCall(model, usage) : (usual ?? worstCall(model, protocol)), calls);
    }),
  );
  const graded = domain.judges.map(({ model }) => scaleCost(worstCall(session.liveModel(model)), paid.calls));
  const firstBatch = Math.min(FIRST_BATCH, scoring.length);
  return {
    rows: rowCounts(plan),
    least: total(
      models.map((model) => scaleCost(costOfCall(model, { inputTokens: 1, outputTokens: 0 }), firstBatch)),
    ),
    onePass: costOfPass(plan),
    ...(domain.teacher && { likely: likelyCost(plan, domain.teacher) }),
    most: total([paid, ...graded, costOfEmbedding(plan)]),
  };
}

export function describePlan({ rows, onePass }: Estimate): string {
  return `Plan: ${rows.search} search, ${rows.training} training and ${rows.sealed} sealed rows. A search takes several passes, of ${plural(onePass.calls, 'call')} each.`;
}
