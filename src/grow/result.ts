import type { Certificate } from '../certify/certificate.ts';
import type { Cost } from '../core/cost.ts';
import type { Stop } from '../core/errors.ts';
import type { Grading } from '../domain/graders.ts';
import type { Constant } from '../measure/constant.ts';
import { type Evaluation, meanCost } from '../measure/evaluation.ts';
import type { FullGoal } from '../session/options.ts';
import type { Evidence } from '../session/session.ts';
import { interval } from '../stats/binomial.ts';
import { mean, sum } from '../stats/summary.ts';
import type { Candidate } from './candidate.ts';
import type { Economics } from './diagnosis.ts';
import type { Projection, ProposalRecord, TeacherSummary } from './findings.ts';
import type { AnswerShare, StudentSummary } from './student-summary.ts';

/** The name of the user's own protocol in a comparison. */
export const BASELINE = 'the baseline';

/** How one protocol did. */
export interface Figures {
  /** The protocol, or the edit that made it, in words. */
  name: string;
  /** Figures on `search` rows flatter a protocol that was chosen on them. */
  rows: 'search' | 'sealed';
  n: number;
  accuracy: number;
  /** 95%, for this protocol taken alone. */
  interval: [low: number, high: number];
  coverage: number;
  perTask: Cost;
  latencyMs: number;
}

export interface FrontEntry extends Figures {
  /** Its file, or `null` without `out`. */
  protocol: string | null;
  /** Its text, without examples and lessons. */
  outline: string;
}

export interface Growth extends Grading {
  status: 'certified' | 'not_certified' | 'stopped';
  /** Why the run stopped, if it did. */
  stop?: Stop;
  /** The search's id in the store, for `espalier report`. `null` when the run stopped. */
  run: string | null;
  /** The chosen protocol's file. `null` without `out`, or when the run stopped before there was one. */
  protocol: string | null;
  /** The chosen protocol's whole text, or `null` when the run stopped before there was one. */
  text: string | null;
  /** `null` if the sealed rows were not opened, or the run stopped. */
  certificate: Certificate | null;
  /** What one answer of the chosen protocol costs in production. */
  perTask: Cost;
  /** What this call newly paid. */
  spent: Cost;
  /** The protocols that no other beats on both cost and accuracy, safest first. */
  front: FrontEntry[];
  /** The chosen protocol, then a single call to each model and the baseline, less any that met a fault. */
  comparison: Figures[];
  /** On the rows of `comparison`. `null` where rows have no key, or the run stopped. */
  constant: Constant | null;
  /** The edits that led to the chosen protocol, oldest first. */
  ancestry: Figures[];
  /** Who gives the chosen protocol's answers on the search rows, and how well. */
  answeredBy: AnswerShare[];
  /** `null` if no student was fitted, or it was of no use. */
  student: StudentSummary | null;
  /** Set where the keys are a teacher's answers. Every accuracy is then agreement with it. */
  teacher: TeacherSummary | null;
  economics: Economics | null;
  /** For a chain. It is projected, and never certified. */
  projection: Projection | null;
  /** With a proposer: all that it wrote, and what came of each. */
  proposals?: ProposalRecord[];
  /** What limits accuracy, or why the run stopped. */
  explanation: string[];
  evidence: Evidence;
  /** How many draws of live models on sealed rows an earlier run had stored. */
  replayed: number;
  warnings: string[];
}

/** The status says which parts of a growth are there. */
export type GrowResult = Growth &
  (
    | { status: 'certified'; run: string; text: string; certificate: Certificate }
    | { status: 'not_certified'; run: string; text: string }
    | { status: 'stopped'; stop: Stop }
  );

/** A search as the store keeps it, beside the chosen protocol's traces on the search rows. */
export interface GrowRecord extends Omit<Growth, 'run' | 'protocol' | 'warnings' | 'replayed'> {
  /** False when the user asked that the sealed rows stay shut. */
  mayOpen: boolean;
  domain: string;
  /** True when a model graded the answers. */
  isJudged: boolean;
  /** True when a rule lists the labels that an answer may have. */
  listsLabels?: boolean;
  goal: FullGoal;
  rows: { search: number; training: number; sealed: number };
  /** What every draw of the search cost, whichever invocation paid for it. */
  searchCost: Cost;
  /** The single calls and the baseline of `comparison`, on the search rows. */
  references: Figures[];
  /** How many protocols were measured. */
  candidates: number;
}

export function searchFigures({ edit, scores }: Candidate): Figures {
  const answered = sum(scores.map((score) => score.answered));
  const correct = sum(scores.map((score) => score.correct));
  return {
    name: edit,
    rows: 'search',
    n: scores.length,
    accuracy: answered === 0 ? 0 : correct / answered,
    interval: interval(Math.round(correct), Math.round(answered)),
    coverage: answered / (scores.length || 1),
    perTask: meanCost(scores.map(({ cost }) => cost)),
    latencyMs: mean(scores.map(({ ms }) => ms)),
  };
}

export function sealedFigures(
  name: string,
  { n, accuracy, correct, answered, coverage, perTask, latencyMs }: Evaluation,
): Figures {
  return {
    name,
    rows: 'sealed',
    n,
    accuracy,
    interval: interval(correct, answered),
    coverage,
    perTask,
    latencyMs,
  };
}
