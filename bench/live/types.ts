import type { JsonObject } from '../../src/core/json.ts';

export const MODEL_ID = 'smollm2';
/** The output cap of a call that reflects on a prompt or proposes one. */
export const REFLECTION_TOKENS = 160;

/** The output fields of a task, by name. */
export type Outputs = Record<string, string>;

export interface Labelled {
  message: string;
  outputs: Outputs;
}

/** All that a peer is told. It holds no held-out row. */
export interface Brief {
  url: string;
  model: string;
  instruction: string;
  /** Each output field, with its allowed values if it has a list of them. */
  outputs: { name: string; labels?: string[] }[];
  maxTokens: number;
  reflectionTokens: number;
  training: Labelled[];
  validation: Labelled[];
}

/** The grader and the meter, which every arm shares. */
export interface Referee {
  grade(message: string, outputs: JsonObject): Promise<{ score: number; feedback: string }>;
  isBudgetSpent(): boolean;
}

export interface Peer {
  /** Searches until it ends or the budget does, and says in words what it kept. */
  search(): Promise<string>;
  /** One call of the program that was kept. `null` when the library could not parse the reply. */
  answer(message: string, temperature: number): Promise<Outputs | null>;
  close(): void;
}

export interface Graded {
  correct: boolean;
  /** There was no answer of the right form. */
  unparsed: boolean;
  tokens: number;
}

export interface ArmResult {
  name: string;
  searchTokens: number;
  /** What the search kept. */
  kept: string;
  /** One for each held-out row, in order. */
  rows: Graded[];
}
