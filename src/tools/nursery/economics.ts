import { canonicalJson } from '../../core/json.ts';
import { type Action, actionsOf, type Protocol } from '../../protocol/types.ts';
import { mean, sum } from '../../stats/summary.ts';
import type { CandidateEconomics, ProtocolCandidate } from './candidate.ts';

/** Keeps sums and products of declared amounts finite. */
const HIGHEST_AMOUNT = 1e15;
/** Either of these for one task halves `costEfficiency`. */
const HALVING = { usd: 0.01, tokens: 10_000 };
const LEAST_ERROR_RATE = 1e-6;
export const DEFAULT_P0 = 0.5;

export interface Baseline {
  /** `p0` for a candidate that declares none. Defaults to 0.5. */
  baselineAccuracy?: number;
  baselineEmbedding?: number[];
}

/** A declared number, brought into range. Anything else counts as not declared. */
function within(value: unknown, highest: number): number | undefined {
  return typeof value === 'number' && !Number.isNaN(value)
    ? Math.min(highest, Math.max(0, value))
    : undefined;
}

export const share = (value: unknown) => within(value, 1);
export const amount = (value: unknown) => within(value, HIGHEST_AMOUNT);

/** Smoothed as `grow` smooths them. */
function ratesOf(counts: NonNullable<ProtocolCandidate['metrics']>['counts']) {
  const [missed = 0, corrected = 0, corrupted = 0, kept = 0] = (['n00', 'n01', 'n10', 'n11'] as const).map(
    (key) => amount(counts?.[key]),
  );
  const [wrong, right] = [missed + corrected, corrupted + kept];
  if (wrong + right === 0) return undefined;
  return {
    p0: right / (wrong + right),
    c: (corrected + 0.5) / (wrong + 1),
    gamma: (corrupted + 0.5) / (right + 1),
  };
}

function reliabilityOf({ metrics }: ProtocolCandidate, { baselineAccuracy }: Baseline) {
  const counted = ratesOf(metrics?.counts);
  const p0 = share(metrics?.p0) ?? counted?.p0 ?? share(baselineAccuracy) ?? DEFAULT_P0;
  const c = share(metrics?.c) ?? counted?.c ?? 0;
  const gamma = share(metrics?.gamma) ?? counted?.gamma ?? 0;
  const predictedP1 = share(metrics?.p1) ?? p0 * (1 - gamma) + (1 - p0) * c;
  const breakEvenScale = p0 / Math.max(LEAST_ERROR_RATE, 1 - p0);
  return {
    p0,
    predictedP1,
    expectedGain: predictedP1 - p0,
    c,
    gamma,
    validRate: share(metrics?.validRate) ?? 1,
    avgVotes: Math.max(1, amount(metrics?.avgVotes) ?? 1),
    cpEfficiency: c === 0 ? 0 : c / (c + gamma * breakEvenScale),
    breakEvenScale,
  };
}

export function costOf({ tokenEconomics: declared }: ProtocolCandidate) {
  const sides = [
    { tokens: amount(declared?.inputTokens) ?? 0, price: amount(declared?.inputCostPer1M) },
    { tokens: amount(declared?.outputTokens) ?? 0, price: amount(declared?.outputCostPer1M) },
  ];
  const tokens = sum(sides.map((side) => side.tokens));
  const total = amount(declared?.costUsd);
  const usd = total ?? sum(sides.map((side) => (side.tokens * (side.price ?? 0)) / 1e6));
  const isKnown = total !== undefined || sides.every((side) => side.tokens === 0 || side.price !== undefined);
  return {
    tokens,
    usd: isKnown ? usd : null,
    efficiency: 1 / (1 + usd / HALVING.usd + tokens / HALVING.tokens),
  };
}

/** The share of samples that equal the commonest. */
function agreementOf(samples: unknown): number | undefined {
  if (!Array.isArray(samples) || samples.length === 0) return undefined;
  const counts = new Map<string, number>();
  for (const key of samples.map(canonicalJson)) counts.set(key, (counts.get(key) ?? 0) + 1);
  return [...counts.values()].reduce((a, b) => Math.max(a, b)) / samples.length;
}

function certaintyOf({ uncertainty: declared }: ProtocolCandidate) {
  const doubt = share(declared?.uncertainty);
  const consistency = share(declared?.consistency) ?? agreementOf(declared?.samples) ?? 1 - (doubt ?? 0.5);
  const uncertainty = doubt ?? 1 - consistency;
  return { uncertainty, consistency, confidence: share(declared?.confidence) ?? 1 - uncertainty };
}

function cosineDistance(a: unknown, b: unknown): number | undefined {
  if (!Array.isArray(a) || !Array.isArray(b) || a.length !== b.length) return undefined;
  const dot = (x: number[], y: number[]) => sum(x.map((value, index) => value * (y[index] ?? 0)));
  return share(1 - dot(a, b) / Math.sqrt(dot(a, a) * dot(b, b)));
}

function temperatureSpread({ temperature: declared }: ProtocolCandidate, actions: readonly Action[]): number {
  if (!declared) {
    const spreads = actions.map(({ temperature = 0, laterTemperature = temperature }) =>
      Math.abs(laterTemperature - temperature),
    );
    return Math.min(1, Math.max(0, ...spreads));
  }
  const [first = 0, later = declared.useTemperatureVariation ? 0.7 : first] = [
    amount(declared.firstVoteTemperature),
    amount(declared.subsequentTemperature),
  ];
  return declared.useTemperatureVariation === false ? 0 : Math.min(1, Math.abs(later - first));
}

/** The share of four guards that are in place. */
function guardsOf({ redflag: declared }: ProtocolCandidate, actions: readonly Action[]): number {
  const flags = actions.flatMap((action) => action.flags.map(({ kind }) => kind));
  const guards = declared
    ? [
        declared.hasTokenLimit ?? declared.maxTokens,
        declared.hasSpikeThreshold ?? declared.tokenSpikeThreshold,
        declared.detectSelfContradiction,
        declared.trackCollisions,
      ]
    : [
        actions.some(({ maxTokens, student }) => maxTokens || student),
        flags.includes('spike'),
        flags.includes('check') || flags.includes('format'),
        flags.includes('when'),
      ];
  return mean(guards.map((guard) => (guard ? 1 : 0)));
}

/** Completes a candidate's figures. Temperatures and red flags that it does not declare are read from its tree. */
export function declaredEconomics(
  candidate: ProtocolCandidate,
  protocol: Protocol | undefined,
  baseline: Baseline,
): CandidateEconomics {
  const { selfImproving, oracle } = candidate;
  const actions = protocol ? actionsOf(protocol) : [];
  const { tokens, usd } = costOf(candidate);
  const pOracle = share(oracle?.pOracle) ?? 0;
  return {
    ...reliabilityOf(candidate, baseline),
    tokenCostUsd: usd,
    tokens,
    ...certaintyOf(candidate),
    learnedGain: share(selfImproving?.learnedGain) ?? 0,
    diversity:
      share(selfImproving?.diversity) ?? cosineDistance(candidate.embedding, baseline.baselineEmbedding) ?? 0,
    judgeAgreement: share(selfImproving?.judgeAgreement) ?? 0,
    exampleQuality: share(selfImproving?.exampleQuality) ?? 0,
    temperatureDiversity: temperatureSpread(candidate, actions),
    redflagQuality: guardsOf(candidate, actions),
    oracleHeadroom: Math.max(0, pOracle - (share(oracle?.pSelected) ?? pOracle)),
  };
}
