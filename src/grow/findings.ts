import type { Example } from '../protocol/types.ts';
import type { CurvePoint } from '../student/draft.ts';
import type { Arm } from './arm.ts';
import type { Candidate, RowScore } from './candidate.ts';
import type { Replays } from './replay.ts';

/** What became of one request to the proposer. */
export interface ProposalRecord {
  kind: 'instruction' | 'tree';
  /** What the proposer wrote. Empty when it was cut off. */
  text: string;
  fate: 'kept' | 'beaten' | 'duplicate' | 'refused';
  /** Its accuracy, or why it was not measured. */
  reason: string;
  /** Whether the checker sent the first reply back. */
  repaired: boolean;
  /** How many training rows it quotes. */
  rowsCopied: number;
}

/** What a whole chain is expected to do. It rests on a model of errors, so it is never a certificate. */
export interface Projection {
  steps: number;
  target: number;
  model: string;
  /** A 95% lower bound on the accuracy of one unflagged draw. */
  drawAccuracy: number;
  /** `null` when no margin within the limit on calls would do. */
  margin: number | null;
  /** The projected chance that every step is right, if errors are independent. */
  projected: number;
  /** Steps whose first two draws were both wrong, and how many independent errors would give. */
  collisions: { observed: number; expected: number; of: number };
  /** False when there are too many collisions to be chance, and so the projection is too hopeful. */
  independent: boolean;
}

export interface TeacherSummary {
  model: string;
  /** Of `n` rows that it was asked about twice, how many got the same answer. `null` if it has no second answer. */
  selfAgreement: { n: number; same: number } | null;
}

/** What is known of handing the student's unsure rows to a fallback, or of abstaining on them. */
export interface Handover {
  fallback: Candidate | undefined;
  /** They are the fallback's own on each row where the student's confidence is under `widest`. */
  scores: RowScore[];
  widest: number;
}

/** What moves find out besides scores, for later moves and for the result. */
export interface Findings {
  /** The student alone, if one was fitted and is of use. */
  student?: Candidate;
  learningCurve?: CurvePoint[];
  teacher?: TeacherSummary;
  /** The training rows as examples, once a teacher has given them keys. */
  examples?: Example[];
  handovers: Handover[];
  /** One call to each model with the domain's own prompt. */
  plainCalls: Candidate[];
  baseline?: Candidate;
  /** The pilot's draws, and the orders in which they can be replayed. */
  arms: Arm[];
  replays?: Replays;
  /** How many policies were tried on the pilot's draws. Only the best of them become candidates. */
  forecasts: number;
  /** Set where only these candidates may win. */
  finalists?: Candidate[];
  projections: Map<Candidate, Projection>;
  proposals: ProposalRecord[];
  /** Why a student that was fitted does not compete. */
  objectionToStudent?: string;
  /** Sentences for the user. */
  explanation: string[];
}

export function noFindings(): Findings {
  return {
    handovers: [],
    plainCalls: [],
    arms: [],
    forecasts: 0,
    projections: new Map(),
    proposals: [],
    explanation: [],
  };
}
