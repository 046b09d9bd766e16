import { InputError } from '../../core/errors.ts';
import { isRecord } from '../../core/json.ts';
import { suggest } from '../../core/suggest.ts';

const OBJECTIVE_WEIGHTS = {
  reliabilityGain: 8,
  invGamma: 4,
  validRate: 2,
  quorumConv: 1,
  temperatureDiversity: 2,
  cpEfficiency: 2,
  redflagQuality: 1.5,
  consistency: 1,
  learnedGain: 0.5,
  oracleHeadroom: 1,
  costEfficiency: 3,
  decomposition: 1,
  traceability: 0.5,
};

const FACTORS = {
  econBase: 0.7,
  econCostEff: 0.15,
  econTemperature: 0.05,
  econRedflag: 0.05,
  econCpEff: 0.05,
  validRateWeight: 0.2,
  invGammaWeight: 0.5,
  econScale: 1000,
  tchebycheffWeight: 0.3,
};

/** These mix two figures, so above 1 they would turn a gain into a loss. */
const SHARES = ['validRateWeight', 'invGammaWeight', 'tchebycheffWeight'];
const HIGHEST_WEIGHT = 1e9;

export type Objectives = typeof OBJECTIVE_WEIGHTS;
export type Objective = keyof Objectives;
export type FullProfile = Readonly<typeof FACTORS & { objectiveWeights: Readonly<Objectives> }>;
/** What it leaves out is taken from `DEFAULT_SCORING_PROFILE`. */
export type ScoringProfile = Partial<typeof FACTORS> & { objectiveWeights?: Partial<Objectives> };

export const DEFAULT_SCORING_PROFILE: FullProfile = Object.freeze({
  objectiveWeights: Object.freeze(OBJECTIVE_WEIGHTS),
  ...FACTORS,
});

function merged<Weights extends Record<string, number>>(
  defaults: Weights,
  given: unknown,
  place: string,
): Weights {
  if (!isRecord(given)) throw new InputError(place, 'it is no object', 'Give weights by name.');
  const entries = Object.entries(given).filter(([, value]) => value !== undefined);
  for (const [key, value] of entries) {
    if (!Object.hasOwn(defaults, key)) {
      throw new InputError(`${place}.${key}`, 'there is no such weight', suggest(key, Object.keys(defaults)));
    }
    const highest = SHARES.includes(key) ? 1 : HIGHEST_WEIGHT;
    if (typeof value !== 'number' || !(value >= 0 && value <= highest)) {
      throw new InputError(
        `${place}.${key}`,
        `${value} is out of range`,
        `Give a number from 0 to ${highest}.`,
      );
    }
  }
  return { ...defaults, ...Object.fromEntries(entries) };
}

/** Throws `InputError` at an unknown or impossible weight. */
export function completeProfile(profile: ScoringProfile | null | undefined): FullProfile {
  const factors = isRecord(profile) ? { ...profile, objectiveWeights: undefined } : (profile ?? {});
  return {
    ...merged(FACTORS, factors, 'scoringProfile'),
    objectiveWeights: merged(
      OBJECTIVE_WEIGHTS,
      profile?.objectiveWeights ?? {},
      'scoringProfile.objectiveWeights',
    ),
  };
}
