import { sealedRowsNeeded } from '../certify/ladder.ts';
import { mapConcurrently } from '../core/async.ts';
import { addCost, type Cost, NO_COST } from '../core/cost.ts';
import { setting } from '../core/settings.ts';
import type { DomainView } from '../domain/types.ts';
import { compileProtocol } from '../engine/program.ts';
import type { Program } from '../engine/types.ts';
import { type Bench, stopFor } from '../measure/bench.ts';
import { meanCost } from '../measure/evaluation.ts';
import { isFault, type Scored } from '../measure/grader.ts';
import type { Row } from '../measure/split.ts';
import { estimateUsage } from '../model/tokens.ts';
import type { NamedModel } from '../model/types.ts';
import { modelsOf, worstCaseCalls } from '../protocol/bounds.ts';
import { printOutline } from '../protocol/print.ts';
import type { Protocol } from '../protocol/types.ts';
import type { Goal } from '../session/options.ts';
import { mean, sum } from '../stats/summary.ts';
import { markSearched } from '../store/looks.ts';
import type { Experience } from './build.ts';
import type { Candidate, Proposal, RowScore, Standing } from './candidate.ts';
import { LIKELY, Odds, SAFE } from './odds.ts';
import type { SearchPlan } from './plan.ts';
import { Replays, rememberingChecks } from './replay.ts';

/** Among free models, fewer tokens are still better. */
const DOLLARS_PER_FREE_TOKEN = 1e-11;

/** A reply without usage is priced at an estimate of it. Otherwise one such reply would leave no dollars to compare. */
function pricingEveryReply(model: NamedModel): NamedModel {
  if (model.source === 'recorded' || !model.priceOf) return model;
  return {
    ...model,
    call: async (request, context) => {
      const reply = await model.call(request, context);
      if (reply.usage || reply.usd !== undefined) return reply;
      return { ...reply, usd: model.priceOf?.({ usage: estimateUsage(request, reply) }) ?? undefined };
    },
  };
}

/** The candidates of one search, and their scores on the search rows. It is never given a sealed row. */
export class Search {
  readonly bench: Bench;
  readonly goal: Required<Goal>;
  readonly models: readonly NamedModel[];
  readonly rows: readonly Row[];
  readonly training: readonly Row[];
  readonly experience: Experience;
  readonly maxCalls: number;
  readonly odds: Odds;
  readonly view: DomainView;
  readonly replays = new Replays();
  /** For each row, the orders in which the pilot's draws are replayed. Empty before the pilot. */
  rotations: number[][] = [];
  /** What all draws so far cost, whichever invocation paid for them. */
  cost: Cost = NO_COST;
  /** How many policies were tried on the pilot's draws. Only the best of them become candidates. */
  forecasts = 0;
  private readonly drawn = new Set<string>();
  private readonly byText = new Map<string, Candidate>();
  private readonly standings = new WeakMap<Candidate, Standing>();
  private inDollars = true;

  constructor(plan: SearchPlan, sealedRows: number) {
    this.bench = plan.bench;
    this.goal = plan.goal;
    this.models = plan.models;
    this.rows = plan.scoring;
    this.training = plan.training;
    this.experience = plan.experience;
    this.maxCalls = plan.maxCalls;
    this.odds = new Odds(plan.goal, Math.max(sealedRows, sealedRowsNeeded(plan.goal)));
    this.view = rememberingChecks(plan.bench.domain);
    const { session } = plan.bench;
    const inBaseline = (plan.baseline ? modelsOf(plan.baseline) : []).map((name) => session.liveModel(name));
    const unpriced = new Set(
      [...plan.models, ...inBaseline].flatMap(({ name, priceOf }) => (priceOf ? [] : name)),
    );
    if (unpriced.size > 0)
      this.countTokens(`No ${setting('--price')} entry covers ${[...unpriced].join(', ')}`);
    session.onDraw = (key, cost) => {
      if (!this.drawn.has(key)) this.cost = addCost(this.cost, cost);
      this.drawn.add(key);
    };
    markSearched(
      session.store,
      [...plan.scoring, ...plan.training].map(({ task }) => task.key),
    );
  }

  get candidates(): Candidate[] {
    return [...this.byText.values()];
  }

  /** The candidates that were measured on every row. */
  get finishers(): Candidate[] {
    return this.candidates.filter(({ scores, isProbe }) => scores.length === this.rows.length && !isProbe);
  }

  priceOf({ usd, tokens }: Cost): number {
    return this.inDollars ? (usd ?? 0) + tokens * DOLLARS_PER_FREE_TOKEN : tokens;
  }

  /** Enters a protocol, unless it may take too many calls. One that is already entered comes back as it stands. */
  admit(proposal: Proposal): Candidate[] {
    if (worstCaseCalls(proposal.protocol) > this.maxCalls) return [];
    const { protocol } = proposal;
    const text = `${printOutline(protocol)}${protocol.examples.length} ${protocol.lessons.length}`;
    const candidate = this.byText.get(text) ?? { ...proposal, scores: [] };
    this.byText.set(text, candidate);
    return [candidate];
  }

  compile(protocol: Protocol, adapt: (model: NamedModel) => NamedModel): Program {
    return compileProtocol(protocol, {
      domain: this.view,
      model: (name) => adapt(pricingEveryReply(this.bench.session.model(name))),
    });
  }

  /** Scores a candidate on the first `count` rows, if it has not been already. */
  async measure(candidate: Candidate, count: number, stage: string): Promise<void> {
    const { session, grader } = this.bench;
    const first = candidate.scores.length;
    const rows = this.rows.slice(first, count);
    const programs: Program[] = [];
    const faults: Scored[] = [];
    let truncated = 0;
    let done = first;
    const scores = await mapConcurrently(rows, session.concurrency, async (row, index) => {
      const replays: Scored[] = [];
      for (const offset of this.rotations[first + index] ?? [0]) {
        programs[offset] ??= this.compile(candidate.protocol, (model) => this.replays.rotated(model, offset));
        const scored = await grader.score(row, await programs[offset](row.task, { signal: session.signal }));
        replays.push(scored);
        if (isFault(scored.grade)) {
          faults.push(scored);
          break;
        }
      }
      if (replays[0]?.grade === 'truncated') truncated++;
      session.progress(stage, ++done, this.rows.length);
      return this.scoreOf(replays);
    });
    this.noteFaults(candidate, faults, rows.length);
    if (first === 0 && truncated > rows.length / 2) this.noteTruncation(candidate);
    candidate.scores = [...candidate.scores, ...scores];
  }

  /** Forgets a candidate's scores, so that it is measured on the same replays as those that come after the pilot. */
  reset(candidate: Candidate): void {
    candidate.scores = [];
    this.standings.delete(candidate);
  }

  standing(candidate: Candidate): Standing {
    const { scores, fitted = 0 } = candidate;
    const known = this.standings.get(candidate);
    if (known?.n === scores.length && this.inDollars) return known;
    const standing = this.standingOf(scores, fitted);
    this.standings.set(candidate, standing);
    return standing;
  }

  standingOf(scores: readonly RowScore[], fitted: number): Standing {
    const n = scores.length;
    const answered = sum(scores.map((score) => score.answered));
    const accuracy = answered === 0 ? 0 : sum(scores.map(({ correct }) => correct)) / answered;
    const price = mean(scores.map(({ cost }) => this.priceOf(cost)));
    return {
      n,
      accuracy,
      coverage: answered / n,
      price,
      quality: this.odds.quality(n, accuracy, answered / n, fitted),
    };
  }

  isSafe(candidate: Candidate): boolean {
    return candidate.scores.length > 0 && this.odds.chance(this.standing(candidate)) >= SAFE;
  }

  isLikely(candidate: Candidate): boolean {
    return this.odds.chance(this.standing(candidate)) >= LIKELY;
  }

  /** The price of the cheapest finisher that is safe. Nothing dearer is worth new draws. */
  get safePrice(): number {
    return this.lowestPrice(this.finishers.filter((each) => this.isSafe(each)));
  }

  get likelyPrice(): number {
    return this.lowestPrice(this.finishers.filter((each) => this.isLikely(each)));
  }

  /** The finishers that no other beats on both price and quality, safest first. */
  front(among: readonly Candidate[] = this.finishers): Candidate[] {
    const front: Candidate[] = [];
    let best = -Infinity;
    const ranked = among.map((candidate) => ({ candidate, ...this.standing(candidate) }));
    for (const { candidate, quality } of ranked.sort((a, b) => a.price - b.price || b.quality - a.quality)) {
      if (quality > best + 1e-9) front.unshift(candidate);
      best = Math.max(best, quality);
    }
    return front;
  }

  private lowestPrice(candidates: readonly Candidate[]): number {
    return Math.min(...candidates.map((each) => this.standing(each).price));
  }

  private countTokens(reason: string): void {
    this.inDollars = false;
    if (this.models.length > 1)
      this.bench.session.warn(
        `${reason}, so the search seeks the fewest tokens, whatever each model charges.`,
      );
  }

  private scoreOf(replays: readonly Scored[]): RowScore {
    const share = (holds: (scored: Scored) => boolean) => replays.filter(holds).length / replays.length;
    const cost = meanCost(replays.map(({ result }) => result.cost));
    if (cost.usd === null && this.inDollars) this.countTokens('Some calls came back with no cost');
    return {
      correct: share(({ grade }) => grade === 'correct'),
      answered: this.goal.minCoverage < 1 ? share(({ grade }) => grade !== 'abstained') : 1,
      cost,
      ms: mean(replays.map(({ result }) => result.ms)),
      confidence: replays[0]?.result.confidence,
    };
  }

  private noteTruncation({ parent, action }: Candidate): void {
    if (parent || !action) return;
    this.bench.session.warn(
      `Most plain replies of ${action.model} are cut off at ${action.maxTokens} tokens. If it needs room to reason, raise the domain's \`maxTokens\`.`,
    );
  }

  private noteFaults({ parent, scores }: Candidate, faults: readonly Scored[], rows: number): void {
    const [fault] = faults;
    if (!fault) return;
    // An edit may be refused for what it asks. A plain call or a baseline that never works means a broken service.
    if (faults.length === rows && !parent && scores.length === 0) throw stopFor(fault, 'every row');
    const source = fault.grade === 'verifier_error' ? 'The verifier' : 'A model call';
    this.bench.session.warn(`${source} failed on some search rows, which count as not correct.`);
  }
}
