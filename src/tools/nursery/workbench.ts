import { randomUUID } from 'node:crypto';
import { InputError } from '../../core/errors.ts';
import { plural } from '../../core/format.ts';
import { asText, own } from '../../core/json.ts';
import { plainAction } from '../../engine/plain-call.ts';
import { singleCall } from '../../grow/build.ts';
import type { Candidate, Proposal } from '../../grow/candidate.ts';
import { playRound } from '../../grow/explore.ts';
import { checked } from '../../grow/moves/proposer/ask.ts';
import { rowsCopied } from '../../grow/moves/proposer/copies.ts';
import { essenceOf, fitToStudy, readTree, treesIn } from '../../grow/moves/proposer/tree.ts';
import type { Study } from '../../grow/study.ts';
import { worstCaseCalls } from '../../protocol/bounds.ts';
import { parseProtocol } from '../../protocol/parse.ts';
import { printProtocol } from '../../protocol/print.ts';
import type { Protocol } from '../../protocol/types.ts';
import { callTool } from '../frames/call.ts';
import type { ProtocolCandidate, ScoredCandidate } from './candidate.ts';
import type { ExecutionGraph } from './graph.ts';
import { initialCandidates, recordChosen, recordScored } from './grow-protocol.ts';
import { measuredFigures } from './measured.ts';
import type { NurseryGrowOptions } from './options.ts';
import { beats, byMerit, type Ranked } from './promotion.ts';
import type { Round } from './prompts.ts';
import { hasText, idOf, MISSING_SPEC, scoreCandidate } from './score.ts';
import { openSetup, type Setup } from './setup.ts';
import { studentFinder } from './variants.ts';

/** The most protocols that are taken from one reply, and from an agent in one round. */
export const MOST_PER_ROUND = 5;

/** A protocol on its way from proposal to score. */
interface Entry {
  given: ProtocolCandidate & { id: string };
  /** The caller's own protocols are not held to the limits on a model's. */
  trusted: boolean;
  /** Set by validation. */
  errors?: string[];
  protocol?: Protocol;
  /** Set by measurement. */
  candidate?: Candidate;
}

interface Contender extends Ranked {
  entry: Entry;
}

/** The state of one run, and the work of the five tools. Steps that wait must not overlap: see `inTurn`. */
export class Workbench {
  readonly runId: string;
  readonly history: Round[] = [];
  readonly controller = new AbortController();
  readonly options: NurseryGrowOptions;
  readonly graph: ExecutionGraph;
  best: Contender | undefined;
  /** The last best that has no student. Edits start from it, and so does a later workbench, which fits its own. */
  bestOfModels: Contender | undefined;
  closed = false;
  private readonly findStudents = studentFinder();
  private pending: Entry[] = [];
  private start: Candidate | undefined;
  private opening: Promise<Setup> | undefined;
  private turn: Promise<unknown> = Promise.resolve();

  constructor(options: NurseryGrowOptions, graph: ExecutionGraph) {
    this.options = options;
    this.graph = graph;
    this.runId = options.runId ?? `nursery-${randomUUID()}`;
  }

  get setup(): Promise<Setup> {
    this.opening ??= openSetup(this.options, this.controller.signal);
    return this.opening;
  }

  get bestSpec(): string {
    return this.best?.scored.spec ?? this.options.initialSpec ?? '';
  }

  get bestScore(): number | null {
    return this.best?.scored.score ?? null;
  }

  /** The options with which another workbench starts from this one's best protocol. */
  bestAsInitial(): NurseryGrowOptions {
    const given = this.bestOfModels?.entry.given ?? initialCandidates(this.options)[0];
    return {
      initialSpec: given?.spec,
      initialMetrics: given?.metrics,
      initialTokenEconomics: given?.tokenEconomics,
    };
  }

  /** Runs `work` after all that was asked for before it. */
  inTurn<T>(work: () => T | Promise<T>): Promise<T> {
    const result = this.turn.then(work);
    this.turn = result.catch(() => undefined);
    return result;
  }

  read() {
    const { bestSpec, bestScore } = this;
    const pending = this.pending.map(({ given }) => given.id);
    return { bestSpec, bestScore, iteration: this.history.length, history: [...this.history], pending };
  }

  /** Takes a model's text, which may hold several protocols in fenced blocks. */
  propose(spec: unknown, name?: unknown) {
    if (!hasText(spec)) return { stored: false, error: MISSING_SPEC };
    const label = typeof name === 'string' ? name : undefined;
    const texts = treesIn(spec).slice(0, MOST_PER_ROUND);
    return { stored: true, ids: texts.map((text) => this.add({ spec: text, name: label }, false)) };
  }

  add(given: ProtocolCandidate, trusted: boolean): string {
    const id = given.id ?? idOf(asText(given.spec));
    this.pending.push({ given: { ...given, id }, trusted });
    return id;
  }

  async validate() {
    const setup = await this.setup;
    const seen = new Set(setup.study?.candidates.map(({ protocol }) => essenceOf(protocol)));
    for (const entry of this.pending) {
      entry.errors ??= await this.errorsIn(setup, entry, seen);
      if (entry.protocol) seen.add(essenceOf(entry.protocol));
    }
    const results = this.pending.map(({ given, errors = [] }) => ({
      id: given.id,
      valid: errors.length === 0,
      errors,
    }));
    return { validated: true, valid: results.some(({ valid }) => valid), results };
  }

  async benchmark() {
    if (this.pending.length > 0) await this.validate();
    const entries = this.pending.filter(({ errors }) => errors?.length === 0);
    if (entries.length === 0) return { benchmarked: false, error: 'No valid candidate' };
    const { study, obstacle, session } = await this.begin();
    if (!study || !this.start) return { benchmarked: false, error: obstacle };
    const proposals = entries.flatMap((entry): Proposal[] => {
      const { protocol, given } = entry;
      [entry.candidate] = protocol ? study.admit({ protocol, edit: given.name ?? given.id }) : [];
      return entry.candidate ? [entry.candidate] : [];
    });
    await playRound(study, { proposals, activity: 'Benchmarking', trial: 'race' });
    const results = [];
    for (const entry of entries) results.push(await this.noteFigures(study, entry, this.start));
    return { benchmarked: true, evidence: session.evidence, results };
  }

  async score() {
    if (this.pending.length === 0) return { scored: false, error: 'No candidate to score' };
    // A figure that can be measured is never left to a default.
    await this.benchmark();
    const setup = await this.begin();
    const entries = [...this.pending.splice(0), ...(await this.studentEntries(setup))];
    const ranked = entries.map((entry) => this.contenderOf(setup, entry)).sort(byMerit(setup.study));
    let improved = false;
    for (const contender of ranked) {
      if (improved || !(await this.deservesPromotion(setup, contender))) continue;
      this.promote(contender);
      improved = true;
    }
    const round = this.endRound(
      ranked.map(({ scored }) => scored),
      improved,
    );
    return { scored: true, ...round };
  }

  endRound(candidates: ScoredCandidate[], improved: boolean): Round {
    const round = { iteration: this.history.length + 1, improved, bestScore: this.bestScore, candidates };
    this.history.push(round);
    return round;
  }

  /** Scores the starting protocol, once: `initialSpec`, or else one plain call. */
  async begin(): Promise<Setup> {
    const setup = await this.setup;
    if (this.best) return setup;
    const { study, obstacle } = setup;
    const [declared] = initialCandidates(this.options);
    const [model] = study?.models ?? [];
    const entry: Entry = {
      given: { spec: '', name: 'One plain call', ...declared, id: 'initial' },
      trusted: true,
    };
    this.graph.recordRun(this.runId, { requirement: this.options.requirement ?? '', status: 'open' });
    if (study && model && !obstacle) {
      entry.protocol = setup.initial ?? singleCall(study.learned, plainAction(model, study.view));
      const proposals = [{ protocol: entry.protocol, edit: 'the initial protocol', isReference: true }];
      const [trial] = await playRound(study, { proposals, activity: 'Measuring the initial protocol' });
      entry.candidate = trial?.candidate as Candidate;
      await this.noteFigures(study, entry, entry.candidate);
      this.start = entry.candidate;
    }
    if (entry.given.spec) this.promote(this.contenderOf(setup, entry));
    return setup;
  }

  async close(): Promise<void> {
    this.closed = true;
    await this.turn;
    await (await this.opening?.catch(() => undefined))?.session.close();
  }

  private async errorsIn(
    { study, session }: Setup,
    entry: Entry,
    seen: ReadonlySet<string>,
  ): Promise<string[]> {
    const { spec, id } = entry.given;
    const outcome = checked(() => {
      if (!hasText(spec)) throw new InputError(id, MISSING_SPEC, 'Give `spec`.');
      if (!study || (entry.trusted && study.rows.length === 0)) return parseProtocol(spec);
      return entry.trusted ? fitToStudy(study, parseProtocol(spec)) : readTree(study, spec);
    });
    if (outcome.problem !== undefined) return [outcome.problem];
    const protocol = outcome.value;
    if (study?.rows.length && seen.has(essenceOf(protocol))) return ['It was tried before.'];
    if (study && worstCaseCalls(protocol) > study.maxCalls)
      return [`It may make more than ${study.maxCalls} calls.`];
    const { redflagAdapter } = this.options;
    const verdict = redflagAdapter && (await callTool(redflagAdapter, { id, spec }, this.controller));
    if (own(verdict, 'flagged'))
      return [`It was flagged: ${asText(own(verdict, 'reason') ?? 'no reason given')}`];
    const copied = entry.trusted ? 0 : rowsCopied(spec, study?.plan.training ?? []);
    if (copied > 0) session.warn(`${id} copies text from ${plural(copied, 'training row')}.`);
    entry.protocol = protocol;
    return [];
  }

  /** Measured figures replace all declared ones, and the text becomes that of the protocol that ran. */
  private async noteFigures(study: Study, entry: Entry, start: Candidate) {
    const { id, name } = entry.given;
    if (!entry.candidate) throw new Error('Only a raced protocol has figures.');
    const figures = await measuredFigures(study, entry.candidate, start);
    entry.given = {
      id,
      name,
      spec: printProtocol(entry.candidate.protocol),
      ...figures,
      usesExecutionGraph: true,
    };
    return { id, rows: entry.candidate.scores.length, ...figures };
  }

  private async studentEntries({ study }: Setup): Promise<Entry[]> {
    if (!study || !this.start) return [];
    const entries = (await this.findStudents(study)).map((candidate): Entry => {
      const { protocol, edit: name } = candidate;
      return { given: { id: idOf(name), name, spec: '' }, trusted: true, errors: [], protocol, candidate };
    });
    for (const entry of entries) await this.noteFigures(study, entry, this.start);
    return entries;
  }

  private contenderOf({ session }: Setup, entry: Entry): Contender {
    const { given, errors, candidate } = entry;
    const scored = scoreCandidate(given, this.options, { errors, evidence: candidate && session.evidence });
    recordScored(this.graph, this.runId, scored);
    return { entry, scored, candidate };
  }

  private async deservesPromotion({ study }: Setup, contender: Contender) {
    if (!beats(study, contender, this.best)) return false;
    const { scored } = contender;
    const { quorumAdapter } = this.options;
    const question = { candidate: scored, best: this.best?.scored ?? null };
    return (
      !quorumAdapter || own(await callTool(quorumAdapter, question, this.controller), 'accepted') !== false
    );
  }

  private promote(best: Contender): void {
    this.best = best;
    if (!best.candidate?.protocol.student) this.bestOfModels = best;
    recordChosen(this.graph, this.runId, best.scored);
  }
}
