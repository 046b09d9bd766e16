/** A protocol's text, with whatever figures are known about it. Shares run from 0 to 1. */
export interface ProtocolCandidate {
  spec: string;
  id?: string;
  name?: string;
  /** Its reply to each calibration instance, in their order, from which `growProtocol` measures `metrics`. */
  outputs?: readonly unknown[];
  metrics?: {
    /** Accuracy before and after the protocol. */
    p0?: number;
    p1?: number;
    /** The share of wrong answers that it corrects, and of right ones that it corrupts. */
    c?: number;
    gamma?: number;
    validRate?: number;
    avgVotes?: number;
    /** Rows by whether they were right (1) or wrong (0), before and then after. */
    counts?: { n00?: number; n01?: number; n10?: number; n11?: number };
  };
  /** For one task. */
  tokenEconomics?: {
    inputTokens?: number;
    outputTokens?: number;
    inputCostPer1M?: number;
    outputCostPer1M?: number;
    costUsd?: number;
  };
  /** `samples` are answers to one task. */
  uncertainty?: { consistency?: number; uncertainty?: number; confidence?: number; samples?: unknown[] };
  selfImproving?: {
    learnedGain?: number;
    diversity?: number;
    judgeAgreement?: number;
    exampleQuality?: number;
  };
  temperature?: {
    useTemperatureVariation?: boolean;
    firstVoteTemperature?: number;
    subsequentTemperature?: number;
  };
  redflag?: {
    hasTokenLimit?: boolean;
    maxTokens?: number;
    hasSpikeThreshold?: boolean;
    tokenSpikeThreshold?: number;
    detectSelfContradiction?: boolean;
    trackCollisions?: boolean;
  };
  oracle?: { pOracle?: number; pSelected?: number };
  decomposition?: { modes?: string[] | number; parallelism?: number };
  usesExecutionGraph?: boolean;
  /** Compared with the context's `baselineEmbedding`. */
  embedding?: number[];
}

export interface CandidateEconomics {
  p0: number;
  predictedP1: number;
  expectedGain: number;
  c: number;
  gamma: number;
  validRate: number;
  avgVotes: number;
  /** `null` when tokens are declared with no price. */
  tokenCostUsd: number | null;
  tokens: number;
  uncertainty: number;
  consistency: number;
  confidence: number;
  learnedGain: number;
  diversity: number;
  judgeAgreement: number;
  exampleQuality: number;
  temperatureDiversity: number;
  cpEfficiency: number;
  redflagQuality: number;
  oracleHeadroom: number;
  breakEvenScale: number;
}

export interface Structure {
  actionCount: number;
  conditionCount: number;
  checkCount: number;
  parallelCount: number;
  selectorCount: number;
}

export interface ScoredCandidate {
  id: string;
  name: string;
  spec: string;
  valid: boolean;
  errors: string[];
  /** At least 0 for a valid protocol, and -1 for an invalid one. */
  score: number;
  /** The largest weighted gap between an objective and 1. Lower is better. */
  tScore: number;
  econScore: number;
  objectiveLabels: string[];
  objectiveValues: number[];
  objectiveWeights: number[];
  economics: CandidateEconomics;
  structure: Structure;
  rationale: string;
  /** Where the figures came from. */
  evidence: 'declared' | 'measured' | 'recorded' | 'simulated';
}
