import { formatPercent } from '../../core/format.ts';
import { sha256 } from '../../core/json.ts';
import { checked } from '../../grow/moves/proposer/ask.ts';
import { checkVisibility } from '../../protocol/check.ts';
import { parseProtocol } from '../../protocol/parse.ts';
import { nodesOf, type Protocol } from '../../protocol/types.ts';
import { sum } from '../../stats/summary.ts';
import type { CandidateEconomics, ProtocolCandidate, ScoredCandidate, Structure } from './candidate.ts';
import { amount, type Baseline, costOf, declaredEconomics } from './economics.ts';
import {
  completeProfile,
  type FullProfile,
  type Objective,
  type Objectives,
  type ScoringProfile,
} from './profile.ts';

export const MISSING_SPEC = 'Missing spec text';
const INVALID_SCORE = -1;
/** Lets a protocol that changes nothing still be told from one that does harm. */
const GAIN_ALLOWANCE = 0.005;
/** How much the other gaps count beside the worst. Without them, most objectives would never move a score. */
const AUGMENTATION = 0.1;

export interface ScoringContext extends Baseline {
  scoringProfile?: ScoringProfile;
}

/** What the nursery knows of a candidate, beyond what the caller declares. */
interface Findings {
  /** The fields that the domain shows. */
  visible?: readonly string[];
  errors?: string[];
  evidence?: ScoredCandidate['evidence'];
}

const clamp01 = (value: number) => Math.min(1, Math.max(0, value));

export const hasText = (spec: unknown): spec is string => typeof spec === 'string' && spec.trim() !== '';

export const idOf = (spec: string) => `candidate-${sha256(spec).slice(0, 8)}`;

function read(spec: string, visible: Findings['visible']): { protocol?: Protocol; errors: string[] } {
  if (!hasText(spec)) return { errors: [MISSING_SPEC] };
  const outcome = checked(() => {
    const protocol = parseProtocol(spec);
    if (visible) checkVisibility(protocol, visible);
    return protocol;
  });
  return outcome.problem === undefined
    ? { protocol: outcome.value, errors: [] }
    : { errors: [outcome.problem] };
}

function structureOf(protocol: Protocol | undefined): Structure {
  const count = (parts: readonly { kind: string }[] | undefined, kind: string) =>
    parts?.filter((part) => part.kind === kind).length ?? 0;
  const nodes = protocol && nodesOf(protocol.root);
  return {
    actionCount: count(protocol?.definitions, 'action'),
    conditionCount: count(protocol?.definitions, 'condition'),
    checkCount: count(protocol?.definitions, 'check'),
    parallelCount: count(nodes, 'parallel'),
    selectorCount: count(nodes, 'selector'),
  };
}

function decompositionOf({ decomposition: declared }: ProtocolCandidate, structure: Structure): number {
  const modes = Array.isArray(declared?.modes) ? declared.modes.length : (amount(declared?.modes) ?? 0);
  const steps = Math.max(1, structure.actionCount, modes);
  const width = Math.max(1 + structure.parallelCount, amount(declared?.parallelism) ?? 1);
  return 1 - 1 / (steps * width);
}

function objectivesOf(
  candidate: ProtocolCandidate,
  economics: CandidateEconomics,
  structure: Structure,
): Objectives {
  const { p0, expectedGain, gamma, breakEvenScale } = economics;
  return {
    reliabilityGain: p0 === 1 ? 0 : clamp01(expectedGain / (1 - p0)),
    invGamma: clamp01(1 - gamma * breakEvenScale * 0.5),
    validRate: economics.validRate,
    quorumConv: 1 / economics.avgVotes,
    temperatureDiversity: economics.temperatureDiversity,
    cpEfficiency: economics.cpEfficiency,
    redflagQuality: economics.redflagQuality,
    consistency: economics.consistency,
    learnedGain: economics.learnedGain,
    oracleHeadroom: 1 - economics.oracleHeadroom,
    costEfficiency: costOf(candidate).efficiency,
    decomposition: decompositionOf(candidate, structure),
    traceability: candidate.usesExecutionGraph ? 1 : 0,
  };
}

function econScoreOf(expectedGain: number, objectives: Objectives, profile: FullProfile): number {
  const econMods =
    profile.econBase +
    profile.econCostEff * objectives.costEfficiency +
    profile.econTemperature * objectives.temperatureDiversity +
    profile.econRedflag * objectives.redflagQuality +
    profile.econCpEff * objectives.cpEfficiency;
  const validRateMod = 1 - profile.validRateWeight * (1 - objectives.validRate);
  const invGammaMod = 1 - profile.invGammaWeight * (1 - objectives.invGamma);
  return clamp01(expectedGain + GAIN_ALLOWANCE) * econMods * validRateMod * invGammaMod;
}

function tchebycheffOf(objectives: Objectives, { objectiveWeights }: FullProfile) {
  const labels = Object.keys(objectives) as Objective[];
  const weights = labels.map((label) => objectiveWeights[label]);
  const gaps = labels.map((label) => objectiveWeights[label] * (1 - objectives[label]));
  const augmented = (values: number[]) => Math.max(...values) + AUGMENTATION * sum(values);
  const worst = Math.max(...gaps);
  return {
    labels,
    weights,
    worst,
    weakest: labels[gaps.indexOf(worst)],
    normalized: clamp01(1 - augmented(gaps) / (augmented(weights) || 1)),
  };
}

function rationaleOf(
  { p0, predictedP1, c, gamma }: CandidateEconomics,
  evidence: string,
  weakest = '',
): string {
  return (
    `On ${evidence} figures it takes accuracy from ${formatPercent(p0)} to ${formatPercent(predictedP1)}, correcting ` +
    `${formatPercent(c)} of wrong answers and corrupting ${formatPercent(gamma)} of right ones. Its widest gap is ${weakest}.`
  );
}

export function scoreCandidate(
  candidate: ProtocolCandidate,
  context: ScoringContext,
  findings: Findings,
): ScoredCandidate {
  const profile = completeProfile(context.scoringProfile);
  const { evidence = 'declared' } = findings;
  const spec = typeof candidate.spec === 'string' ? candidate.spec : '';
  const { protocol, errors } = findings.errors?.length
    ? { errors: findings.errors }
    : read(spec, findings.visible);
  const structure = structureOf(protocol);
  const economics = declaredEconomics(candidate, protocol, context);
  const objectives = objectivesOf(candidate, economics, structure);
  const econScore = econScoreOf(economics.expectedGain, objectives, profile);
  const { labels, weights, worst, weakest, normalized } = tchebycheffOf(objectives, profile);
  const mixed = econScore * (1 - profile.tchebycheffWeight) + normalized * profile.tchebycheffWeight;
  const id = candidate.id ?? idOf(spec);
  return {
    id,
    name: candidate.name ?? id,
    spec,
    valid: protocol !== undefined,
    errors,
    score: protocol ? Math.round(mixed * profile.econScale) : INVALID_SCORE,
    tScore: worst,
    econScore,
    objectiveLabels: labels,
    objectiveValues: labels.map((label) => objectives[label]),
    objectiveWeights: weights,
    economics,
    structure,
    rationale: protocol ? rationaleOf(economics, evidence, weakest) : `It is invalid: ${errors.join('; ')}`,
    evidence,
  };
}

/** Scores a protocol on the figures that the caller declares. It calls no model and measures nothing. */
export function scoreProtocolCandidate(
  candidate: ProtocolCandidate,
  context?: ScoringContext,
): ScoredCandidate {
  return scoreCandidate(candidate ?? { spec: '' }, context ?? {}, {});
}
