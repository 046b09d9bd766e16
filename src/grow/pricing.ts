import type { Cost } from '../core/cost.ts';
import { setting } from '../core/settings.ts';
import { abilitiesOf } from '../model/abilities.ts';
import { estimateUsage } from '../model/tokens.ts';
import type { NamedModel } from '../model/types.ts';
import { modelsOf } from '../protocol/bounds.ts';
import type { SearchPlan } from './plan.ts';

/** Among free models, fewer tokens are still better. */
const DOLLARS_PER_FREE_TOKEN = 1e-11;

/** A reply without usage is priced at an estimate of it. Otherwise one such reply would leave no dollars to compare. */
export function pricingEveryReply(model: NamedModel): NamedModel {
  if (abilitiesOf(model).isFreeToSample || !model.priceOf) return model;
  return {
    ...model,
    call: async (request, context) => {
      const reply = await model.call(request, context);
      if (reply.usage || reply.usd !== undefined) return reply;
      return { ...reply, usd: model.priceOf?.({ usage: estimateUsage(request, reply) }) ?? undefined };
    },
  };
}

/** Turns a cost into the one number that a search minimises: dollars, or tokens once any price is unknown. */
export class Pricing {
  inDollars = true;
  private readonly plan: SearchPlan;

  constructor(plan: SearchPlan) {
    this.plan = plan;
    const { measurer, baseline, models } = plan;
    const inBaseline = (baseline ? modelsOf(baseline) : []).map((name) => measurer.session.liveModel(name));
    const unpriced = new Set(
      [...models, ...inBaseline].flatMap(({ name, priceOf }) => (priceOf ? [] : name)),
    );
    if (unpriced.size > 0)
      this.countTokens(`No ${setting('--price')} entry covers ${[...unpriced].join(', ')}`);
  }

  of({ usd, tokens }: Cost): number {
    return this.inDollars ? (usd ?? 0) + tokens * DOLLARS_PER_FREE_TOKEN : tokens;
  }

  /** Hears of each cost that is measured. */
  note({ usd }: Cost): void {
    if (usd === null && this.inDollars) this.countTokens('Some calls came back with no cost');
  }

  private countTokens(reason: string): void {
    const { models, measurer } = this.plan;
    this.inDollars = false;
    if (models.length > 1)
      measurer.session.warn(`${reason}, so the search seeks the fewest tokens, whatever each model charges.`);
  }
}
