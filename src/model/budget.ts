import { type Cost, NO_COST } from '../core/cost.ts';
import { InputError, OutOfSamples, ProviderError, StoppedError } from '../core/errors.ts';
import { setting, settingName } from '../core/settings.ts';
import { type HostedContext, SettingRefused, Unreachable } from './faults.ts';
import { type Amount, type BudgetLimits, Ledger } from './ledger.ts';
import { callsOf, costOfReply } from './prices.ts';
import { worstUsage } from './tokens.ts';
import type { CallContext, Model, ModelRequest, NamedModel, Reply, Usage } from './types.ts';
import { WaitingLine } from './waiting.ts';

/** What a model's replies have shown about the bound on its calls. */
interface Calibration {
  /** Until a first reply shows how the service counts, its calls go one at a time. */
  status: 'unknown' | 'probing' | 'known';
  /** The calls that wait for that reply. In the ledger's line they would hold up other models. */
  line: WaitingLine<true>;
  /** The most by which a call has exceeded its computed worst case. */
  overshoot: { tokens: number; usd: number };
}

/** One ceiling, shared by every model that `withBudget` puts under it. */
export interface Budget {
  /** What was paid so far. A call that was lost in flight is in it at its worst case, marked `estimated`. */
  spent: () => Cost;
  readonly ledger: Ledger;
  readonly calibrations: Map<string, Calibration>;
}

/** A gateway gave up waiting; the model behind it may have finished, and billed. */
const GATEWAY_TIMEOUTS = [504, 524];

export function createBudget(limits: BudgetLimits): Budget {
  const ledger = new Ledger(limits);
  return { spent: () => ledger.spent(), ledger, calibrations: new Map() };
}

function worstCost(model: NamedModel, request: ModelRequest, context: CallContext | undefined): Cost {
  const most = model.worstCase?.(request, context) ?? worstUsage(request);
  // Only a batch's discount is certain beforehand.
  const usage: Usage = model.tier === 'batch' ? { ...most, tier: model.tier } : most;
  const plain = model.priceOf?.({ usage }) ?? null;
  // Writing to a prompt cache can cost more than plain input.
  const cached = model.priceOf?.({ usage: { ...usage, cacheWriteTokens: usage.inputTokens } }) ?? 0;
  return {
    calls: callsOf(model),
    tokens: usage.inputTokens + usage.outputTokens,
    usd: plain === null ? null : Math.max(plain, cached),
    estimated: true,
  };
}

/** What a failed call cost, or nothing when the service may have done the work. */
function knownCostOfFailure(model: NamedModel, error: unknown): Cost | undefined {
  if (error instanceof OutOfSamples || error instanceof Unreachable) return NO_COST;
  const refused = { ...NO_COST, calls: callsOf(model) };
  if (error instanceof InputError || error instanceof StoppedError) return refused;
  const status = (error instanceof ProviderError && error.status) || 0;
  return status >= 400 && !GATEWAY_TIMEOUTS.includes(status) ? refused : undefined;
}

/** Counts what is spent, with no ceiling to keep. */
function counted(model: NamedModel, ledger: Ledger): Model {
  return async (request, context) => {
    context?.signal?.throwIfAborted();
    try {
      const reply = await model.call(request, context);
      ledger.record(costOfReply(model, request, reply));
      return reply;
    } catch (error) {
      const cost = knownCostOfFailure(model, error) ?? worstCost(model, request, context);
      ledger.record(cost);
      context?.onFailure?.(cost);
      throw error;
    }
  };
}

/** Reserves each call's worst case before making it, and settles after. */
function capped(model: NamedModel, ledger: Ledger, calibration: Calibration): Model {
  const { overshoot } = calibration;

  function reserve(worst: Cost): Amount | undefined {
    const amount = {
      calls: worst.calls,
      tokens: worst.tokens + overshoot.tokens,
      usd: (worst.usd ?? 0) + overshoot.usd,
    };
    return ledger.reserve(amount, model.name) ? amount : undefined;
  }

  function settleReply(reservation: Amount, worst: Cost, cost: Cost, reply: Reply): void {
    // A refused request has no usage to wait for: nothing was generated.
    const isUnknown = cost.estimated && !(reply.finish === 'filtered' && reply.usage);
    const charge = {
      calls: cost.calls,
      tokens: isUnknown ? reservation.tokens : cost.tokens,
      usd: (isUnknown ? reply.usd : cost.usd) ?? reservation.usd,
    };
    calibration.status = 'known';
    overshoot.tokens = Math.max(overshoot.tokens, charge.tokens - worst.tokens);
    overshoot.usd = Math.max(overshoot.usd, charge.usd - (worst.usd ?? 0));
    ledger.record(cost);
    ledger.settle(reservation, charge);
  }

  function settleFailure(reservation: Amount, worst: Cost, known: Cost | undefined): void {
    ledger.record(
      known ?? { ...worst, tokens: reservation.tokens, usd: worst.usd === null ? null : reservation.usd },
    );
    ledger.settle(reservation, known ? { calls: known.calls, tokens: 0, usd: 0 } : reservation);
  }

  return async (request, context) => {
    const signal = context?.signal;
    signal?.throwIfAborted();
    const worst = worstCost(model, request, context);
    const reservation =
      (ledger.line.empty && reserve(worst)) || (await ledger.line.join(() => reserve(worst), signal));
    if (signal?.aborted) {
      settleFailure(reservation, worst, NO_COST);
      throw signal.reason;
    }
    let reply: Reply;
    let cost: Cost;
    try {
      reply = await model.call(request, context);
      cost = costOfReply(model, request, reply);
    } catch (error) {
      const known = knownCostOfFailure(model, error);
      settleFailure(reservation, worst, known);
      context?.onFailure?.(known ?? worst);
      throw error;
    }
    settleReply(reservation, worst, cost, reply);
    return reply;
  };
}

/** Lets calls through one at a time until the calibration is known. */
function calibrating(model: Model, calibration: Calibration): Model {
  function takeTurn(): true | undefined {
    if (calibration.status === 'probing') return undefined;
    if (calibration.status === 'unknown') calibration.status = 'probing';
    return true;
  }

  return async (request, context) => {
    if (!takeTurn()) await calibration.line.join(takeTurn, context?.signal);
    try {
      return await model(request, context);
    } finally {
      if (calibration.status === 'probing') calibration.status = 'unknown';
      calibration.line.advance();
    }
  };
}

/** Takes over a hosted model's resends, so that each request to the service passes the budget. */
function metered(model: Model): Model {
  return async (request, context) => {
    const meteredContext: HostedContext = { ...context, metered: true };
    for (;;) {
      try {
        return await model(request, meteredContext);
      } catch (error) {
        if (!(error instanceof SettingRefused)) throw error;
      }
    }
  };
}

function calibrationOf(model: NamedModel, { calibrations, ledger }: Budget): Calibration {
  const dependsOnUsage = ledger.limits.usd !== undefined || ledger.limits.tokens !== undefined;
  const found = calibrations.get(model.name) ?? {
    // A batch of one call could take a day.
    status: dependsOnUsage && model.tier !== 'batch' ? 'unknown' : 'known',
    line: new WaitingLine<true>(),
    overshoot: { tokens: 0, usd: 0 },
  };
  calibrations.set(model.name, found);
  return found;
}

/** Puts a model under a budget. A call that cannot fit rejects with `StoppedError` and is never sent. */
export function withBudget(model: NamedModel, budget: Budget): Model {
  const { ledger } = budget;
  if (ledger.limits.usd !== undefined && !model.priceOf) {
    throw new InputError(
      settingName('--budget-usd'),
      `the price of ${model.name} is unknown`,
      `Give it with ${setting(`--price ${model.name}=IN,OUT`, 'prices')} (dollars per million tokens), or use ${setting('--budget-tokens')} or ${setting('--budget-calls')}.`,
    );
  }
  const limited = Object.values(ledger.limits).some((limit) => limit !== undefined);
  const calibration = calibrationOf(model, budget);
  const call = limited
    ? calibrating(capped(model, ledger, calibration), calibration)
    : counted(model, ledger);
  return (model.source ?? 'live') === 'live' ? metered(call) : call;
}
