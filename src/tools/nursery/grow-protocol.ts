import { randomUUID } from 'node:crypto';
import { InputError } from '../../core/errors.ts';
import { isRecord } from '../../core/json.ts';
import type { Domain } from '../../domain/types.ts';
import { checked } from '../../grow/moves/proposer/ask.ts';
import { type Calibration, type CalibrationOptions, metricsOf, openCalibration } from './calibration.ts';
import type { ProtocolCandidate, ScoredCandidate } from './candidate.ts';
import { compiledDomain } from './domain.ts';
import { DEFAULT_P0, share } from './economics.ts';
import { type ExecutionGraph, requireGraph } from './graph.ts';
import { type PackageInventory, type PackageRole, summarizePackageInventory } from './inventory.ts';
import { completeProfile } from './profile.ts';
import { type ScoringContext, scoreCandidate } from './score.ts';
import { defaultProtocolSeeds } from './seeds.ts';

const OBJECTIVE =
  'maximize verified reliability per token while increasing decomposition, parallelism, and traceability';

export interface GrowProtocolOptions extends CalibrationOptions, ScoringContext {
  requirement?: string;
  initialSpec?: string;
  initialOutputs?: ProtocolCandidate['outputs'];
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
  /** `measured` only if every valid candidate was. */
  evidence: 'declared' | 'measured';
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
  return spec
    ? [
        {
          id: 'initial',
          name: 'Initial protocol',
          spec,
          metrics,
          tokenEconomics,
          outputs: options.initialOutputs,
        },
      ]
    : [];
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

const UNUSED_DOMAIN =
  "The domain's verifier was not run, so every figure is declared. Give each candidate its `outputs`, give a `solver`, or call `createNurseryGrowTool`, which runs protocols on a model.";

/** What measures the candidates, if any brings outputs or there is a solver. */
function calibrationFor(
  options: GrowProtocolOptions,
  candidates: ProtocolCandidate[],
): { domain?: Domain; calibration?: Calibration; warning?: string } {
  const given = options.domain ?? options.domainSpec;
  const outputs = candidates.find((each) => each.outputs !== undefined)?.outputs;
  const measures = outputs !== undefined || options.solver !== undefined;
  if (!given && measures)
    throw new InputError('domain', 'there is none to grade the outputs', 'Give a domain with a verifier.');
  if (!given) return {};
  const loaded = checked(() => compiledDomain(given, options.jsEscapeHatch));
  if (loaded.problem !== undefined)
    return { warning: `No candidate was checked against the domain: ${loaded.problem}` };
  const domain = loaded.value;
  if (!measures) return { domain, warning: UNUSED_DOMAIN };
  const calibration = openCalibration(given, domain, options, outputs?.length || undefined);
  return { domain, calibration, warning: calibration.warning };
}

/** Scores each candidate. Measured `metrics` replace declared ones, and count from the initial protocol. */
function scoreAll(options: GrowProtocolOptions, warnings: string[]) {
  const context = { ...options, scoringProfile: completeProfile(options.scoringProfile) };
  const [initial] = initialCandidates(options);
  const given = [...(initial ? [initial] : []), ...givenCandidates(options)];
  const { domain, calibration, warning } = calibrationFor(options, given);
  if (warning) warnings.push(warning);
  const findings = { visible: domain?.visible };
  const declared = given.map((candidate) => scoreCandidate(candidate, context, findings));
  const verdicts = given.map((candidate, index) =>
    declared[index]?.valid ? calibration?.verdictsOf(candidate) : undefined,
  );
  const before = initial && verdicts[0];
  const p0 = share(options.baselineAccuracy) ?? DEFAULT_P0;
  if (calibration && !before)
    warnings.push(
      `Gains count from an assumed accuracy of ${p0}. To measure it, give \`initialSpec\` and its outputs.`,
    );
  const scored = given.map((candidate, index) => {
    const measured = verdicts[index];
    if (!measured) return declared[index] as ScoredCandidate;
    const metrics = { avgVotes: candidate.metrics?.avgVotes, ...metricsOf(measured, before, p0) };
    return scoreCandidate({ ...candidate, metrics }, context, { ...findings, evidence: 'measured' });
  });
  const unmeasured = scored
    .filter(({ valid, evidence }) => valid && evidence === 'declared')
    .map(({ id }) => id);
  if (calibration && unmeasured.length > 0)
    warnings.push(`These have no \`outputs\`, so their figures are declared: ${unmeasured.join(', ')}.`);
  const isMeasured = unmeasured.length === 0 && verdicts.some(Boolean);
  return { domain, scored, evidence: isMeasured ? ('measured' as const) : ('declared' as const) };
}

/** Ranks protocols by their outputs on the domain's instances, or else by declared figures. It calls no model. */
export function growProtocol(options: GrowProtocolOptions = {}): GrowProtocolResult {
  const { requirement = '', runId = `nursery-${randomUUID()}`, executionGraph } = options;
  const warnings: string[] = [];
  const packageInventory = summarizePackageInventory(options.packageInventory);
  const { domain, scored, evidence } = scoreAll(options, warnings);
  const candidates = scored.sort((a, b) => b.score - a.score);
  const [best = null] = candidates;
  if (!best)
    warnings.push('There was nothing to score. Give `initialSpec`, `candidates` or `includeDefaultSeeds`.');

  if (executionGraph) {
    const graph = requireGraph(executionGraph);
    graph.recordRun(runId, { requirement, domain: domain?.name, status: 'complete', evidence });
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
    evidence,
    warnings,
  };
}
