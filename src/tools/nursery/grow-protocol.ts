import { randomUUID } from 'node:crypto';
import { InputError } from '../../core/errors.ts';
import { isRecord } from '../../core/json.ts';
import { checked } from '../../grow/moves/proposer/ask.ts';
import type { ProtocolCandidate, ScoredCandidate } from './candidate.ts';
import { compiledDomain, type DomainChoice } from './domain.ts';
import { type ExecutionGraph, requireGraph } from './graph.ts';
import { type PackageInventory, type PackageRole, summarizePackageInventory } from './inventory.ts';
import { completeProfile } from './profile.ts';
import { type ScoringContext, scoreCandidate } from './score.ts';
import { defaultProtocolSeeds } from './seeds.ts';

const OBJECTIVE =
  'maximize verified reliability per token while increasing decomposition, parallelism, and traceability';

export interface GrowProtocolOptions extends DomainChoice, ScoringContext {
  requirement?: string;
  initialSpec?: string;
  initialMetrics?: ProtocolCandidate['metrics'];
  initialTokenEconomics?: ProtocolCandidate['tokenEconomics'];
  candidates?: readonly (ProtocolCandidate | string)[];
  /** Another name for `candidates`. With both, both are scored. */
  seeds?: readonly (ProtocolCandidate | string)[];
  /** Adds `defaultProtocolSeeds` when there are no `candidates`. */
  includeDefaultSeeds?: boolean;
  executionGraph?: ExecutionGraph;
  packageInventory?: PackageInventory;
  runId?: string;
}

export interface GrowProtocolResult {
  success: true;
  /** `null` when there was nothing to score. */
  best: ScoredCandidate | null;
  /** The highest score first. */
  candidates: ScoredCandidate[];
  packageInventory: PackageRole[];
  objective: string;
  runId: string;
  evidence: 'declared';
  warnings: string[];
}

/** The candidates besides the initial one. */
export function givenCandidates(options: GrowProtocolOptions): ProtocolCandidate[] {
  const given = (['candidates', 'seeds'] as const).flatMap((key) => {
    const list = options[key] ?? [];
    const remedy = 'Give an array of `{ spec, metrics }` objects.';
    if (!Array.isArray(list)) throw new InputError(key, 'it is no array', remedy);
    return list.map((each: ProtocolCandidate | string, index) => {
      if (typeof each === 'string') return { spec: each };
      if (!isRecord(each)) throw new InputError(`${key}[${index}]`, 'it is no candidate', remedy);
      return each;
    });
  });
  return given.length === 0 && options.includeDefaultSeeds ? defaultProtocolSeeds(options) : given;
}

export function initialCandidates(options: GrowProtocolOptions): ProtocolCandidate[] {
  const { initialSpec: spec, initialMetrics: metrics, initialTokenEconomics: tokenEconomics } = options;
  return spec ? [{ id: 'initial', name: 'Initial protocol', spec, metrics, tokenEconomics }] : [];
}

export function recordScored(graph: ExecutionGraph, runId: string, scored: ScoredCandidate): void {
  const { id: candidateId, name, spec, score, valid, errors, economics, evidence } = scored;
  graph.record(runId, 'candidates', { id: candidateId, name, spec, score });
  graph.record(runId, 'verifications', { candidateId, valid, errors, economics, evidence });
}

export function recordChosen(graph: ExecutionGraph, runId: string, chosen: ScoredCandidate): void {
  const { id: candidateId, spec, score, rationale, valid } = chosen;
  graph.record(runId, 'selections', { candidateId, score, rationale });
  if (valid) graph.record(runId, 'commits', { candidateId, spec });
}

/** Ranks protocols by the figures that the caller declares. It calls no model and measures nothing. */
export function growProtocol(options: GrowProtocolOptions = {}): GrowProtocolResult {
  const { requirement = '', runId = `nursery-${randomUUID()}`, executionGraph } = options;
  const warnings: string[] = [];
  const given = options.domain ?? options.domainSpec;
  const loaded = checked(() => given && compiledDomain(given, options.jsEscapeHatch));
  if (loaded.problem !== undefined)
    warnings.push(`No candidate was checked against the domain: ${loaded.problem}`);
  const domain = loaded.problem === undefined ? loaded.value : undefined;

  const context = { ...options, scoringProfile: completeProfile(options.scoringProfile) };
  const packageInventory = summarizePackageInventory(options.packageInventory);
  const candidates = [...initialCandidates(options), ...givenCandidates(options)]
    .map((candidate) => scoreCandidate(candidate, context, { visible: domain?.visible }))
    .sort((a, b) => b.score - a.score);
  const [best = null] = candidates;
  if (!best)
    warnings.push('There was nothing to score. Give `initialSpec`, `candidates` or `includeDefaultSeeds`.');

  if (executionGraph) {
    const graph = requireGraph(executionGraph);
    graph.recordRun(runId, { requirement, domain: domain?.name, status: 'complete', evidence: 'declared' });
    graph.record(runId, 'steps', { label: 'score_protocols', candidates: candidates.length });
    for (const candidate of candidates) recordScored(graph, runId, candidate);
    if (best) recordChosen(graph, runId, best);
  }
  return {
    success: true,
    best,
    candidates,
    packageInventory,
    objective: OBJECTIVE,
    runId,
    evidence: 'declared',
    warnings,
  };
}
