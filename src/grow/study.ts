import { addTallies } from '../certify/claims/claim.ts';
import { sealedRowsNeeded } from '../certify/ladder.ts';
import { addCost, type Cost, NO_COST } from '../core/cost.ts';
import type { DomainView } from '../domain/types.ts';
import type { Program } from '../engine/types.ts';
import type { Measurer } from '../measure/measurer.ts';
import type { Row } from '../measure/split.ts';
import type { NamedModel } from '../model/types.ts';
import { artefactsOf, type Learned } from '../protocol/artefacts.ts';
import { worstCaseCalls } from '../protocol/bounds.ts';
import { printOutline } from '../protocol/print.ts';
import type { Protocol } from '../protocol/types.ts';
import type { FullGoal } from '../session/options.ts';
import { mean, sum } from '../stats/summary.ts';
import { markSearched } from '../store/looks.ts';
import { type Candidate, frontOf, type Proposal, type RowScore, type Standing } from './candidate.ts';
import { type Findings, noFindings } from './findings.ts';
import { LIKELY, Odds, SAFE } from './odds.ts';
import { AMPLE_FREE_ROWS, type SearchPlan } from './plan.ts';
import { Pricing, pricingEveryReply } from './pricing.ts';
import { rememberingChecks } from './replay.ts';

/** What a move is given. It can read every score, and change none. */
export type StudyView = Omit<Study, 'admit'>;

const identityOf = (protocol: Protocol): string =>
  [printOutline(protocol), ...artefactsOf(protocol).map(({ hash }) => hash)].join(' ');

/** The candidates of one search, and how they stand on the search rows. It is never given a sealed row. */
export class Study {
  readonly plan: SearchPlan;
  readonly measurer: Measurer;
  readonly goal: FullGoal;
  readonly models: readonly NamedModel[];
  readonly rows: readonly Row[];
  /** The search rows, and then enough of the others if they all have keys. A candidate that learned from none may be scored on them all. */
  readonly allRows: readonly Row[];
  readonly maxCalls: number;
  odds: Odds;
  readonly pricing: Pricing;
  readonly view: DomainView;
  readonly findings: Findings = noFindings();
  /** What all draws so far cost, whichever invocation paid for them. */
  cost: Cost = NO_COST;
  private readonly byIdentity = new Map<string, Candidate>();
  private readonly standings = new WeakMap<readonly RowScore[], Standing>();

  constructor(plan: SearchPlan) {
    const { session, domain } = plan.measurer;
    this.plan = plan;
    this.measurer = plan.measurer;
    this.goal = plan.goal;
    this.models = plan.models;
    this.rows = plan.scoring;
    const unsealed = [...plan.scoring, ...plan.training, ...plan.siblings];
    this.allRows = plan.buysKeys
      ? plan.scoring
      : unsealed.slice(0, Math.max(plan.scoring.length, AMPLE_FREE_ROWS));
    this.maxCalls = plan.maxCalls;
    this.odds = new Odds(plan.goal, Math.max(plan.sealedCount, sealedRowsNeeded(plan.goal)));
    this.pricing = new Pricing(plan);
    this.view = rememberingChecks(domain);
    const drawn = new Set<string>();
    session.onDraw = (key, cost) => {
      if (!drawn.has(key)) this.cost = addCost(this.cost, cost);
      drawn.add(key);
    };
    markSearched(
      session.store,
      unsealed.map(({ task }) => task.key),
    );
  }

  /** What candidates may carry. */
  get learned(): Learned {
    const { examples = this.plan.learned.examples, student } = this.findings;
    return { ...this.plan.learned, examples, student: student?.protocol.student };
  }

  get candidates(): Candidate[] {
    return [...this.byIdentity.values()];
  }

  /** The candidates that were measured on every search row. */
  get finishers(): Candidate[] {
    return this.candidates.filter(({ scores, isProbe }) => scores.length >= this.rows.length && !isProbe);
  }

  find(protocol: Protocol): Candidate | undefined {
    return this.byIdentity.get(identityOf(protocol));
  }

  /** Enters a protocol, unless it may take too many calls. One that is already entered comes back as it stands. */
  admit(proposal: Proposal): Candidate[] {
    const fresh = { ...proposal, scores: [] };
    if (worstCaseCalls(proposal.protocol) > this.maxCalls) return proposal.isReference ? [fresh] : [];
    const identity = identityOf(proposal.protocol);
    const candidate = this.byIdentity.get(identity) ?? fresh;
    this.byIdentity.set(identity, candidate);
    return [candidate];
  }

  compile(protocol: Protocol, adapt = (model: NamedModel) => model): Program {
    return this.measurer.compile(protocol, {
      domain: this.view,
      model: (name) => adapt(pricingEveryReply(this.measurer.model(name))),
    });
  }

  standing({ scores, fitted = 0 }: Candidate): Standing {
    const known = this.pricing.inDollars ? this.standings.get(scores) : undefined;
    const standing = known ?? this.standingOf(scores, fitted);
    this.standings.set(scores, standing);
    return standing;
  }

  standingOf(scores: readonly RowScore[], fitted: number): Standing {
    const n = scores.length;
    const answered = sum(scores.map((score) => score.answered));
    const accuracy = answered === 0 ? 0 : sum(scores.map(({ correct }) => correct)) / answered;
    const price = mean(scores.map(({ cost }) => this.pricing.of(cost)));
    const tallies = this.odds.claims.map(({ name }, claim) => [
      name,
      addTallies(scores.flatMap((score) => score.tallies[claim] ?? [])),
    ]);
    return this.odds.standing(
      { n, accuracy, coverage: answered / n, price },
      fitted,
      Object.fromEntries(tallies),
    );
  }

  isSafe(candidate: Candidate): boolean {
    return candidate.scores.length > 0 && this.odds.chance(this.standing(candidate)) >= SAFE;
  }

  isLikely(candidate: Candidate): boolean {
    return this.odds.chance(this.standing(candidate)) >= LIKELY;
  }

  /** The price of the cheapest finisher that is safe, or that has a student and is likely. Nothing dearer is worth new draws. */
  get safePrice(): number {
    return this.lowestPrice(
      this.finishers.filter((each) => (each.protocol.student ? this.isLikely(each) : this.isSafe(each))),
    );
  }

  get likelyPrice(): number {
    return this.lowestPrice(this.finishers.filter((each) => this.isLikely(each)));
  }

  /** The finishers that no other beats on both price and quality, safest first. */
  front(among: readonly Candidate[] = this.findings.finalists ?? this.finishers): Candidate[] {
    return frontOf(among, (candidate) => this.standing(candidate));
  }

  private lowestPrice(candidates: readonly Candidate[]): number {
    return Math.min(...candidates.map((each) => this.standing(each).price));
  }
}
