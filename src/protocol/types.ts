import type { Json, JsonObject } from '../core/json.ts';
import type { ReasoningLevel } from '../core/reasoning.ts';
import type { StoredStudent } from './student.ts';

export const SYMBOL_TYPES = ['any', 'string', 'number', 'boolean', 'array', 'object'] as const;
export type SymbolType = (typeof SYMBOL_TYPES)[number];

export interface SymbolDeclaration {
  /** With its `@`. */
  name: string;
  type: SymbolType;
  initial: Json;
}

export interface Assignment {
  symbol: string;
  expression: string;
}

/** A reason to discard a reply. */
export type Flag =
  | { kind: 'when'; expression: string }
  | { kind: 'spike'; factor: number }
  | { kind: 'format' }
  | { kind: 'check' };

export const CONFIDENCE_MODES = ['ptrue', 'psufficient', 'verbal', 'logprob'] as const;
export type ConfidenceMode = (typeof CONFIDENCE_MODES)[number];

/** With a `fingerprint`, no other weights may stand in for it. */
export interface EmbedderName {
  name: string;
  fingerprint?: string;
}

/** The settings of an action that decide what its model is asked. */
export interface Prompt {
  task?: string;
  system?: string;
  examples?: { count: number; pick: 'nearest' | 'fixed' };
  /** The most tokens of lessons to add. */
  lessons?: number;
  /** Chooses the nearest examples and lessons by meaning, and not by shared words. */
  embedder?: EmbedderName;
  /** How many of the student's likeliest labels to suggest. */
  shortlist?: number;
  repeat?: number;
  constrain?: boolean;
}

export interface Action extends Prompt {
  kind: 'action';
  name: string;
  /** A function of the host program, called in place of a model. */
  tool?: string;
  /** Set when the protocol's student answers, in place of a model. */
  student?: boolean;
  model?: string;
  temperature?: number;
  /** The temperature of every draw after an answer's first. */
  laterTemperature?: number;
  /** How long the model may think first. Without it, the model does as it usually does. */
  reasoning?: ReasoningLevel;
  maxTokens?: number;
  timeoutMs?: number;
  confidence?: ConfidenceMode;
  /** An expression for what its answer counts in a vote. */
  weight?: string;
  flags: Flag[];
  onSuccess: Assignment[];
  onFailure: Assignment[];
}

export interface Condition {
  kind: 'condition';
  name: string;
  when: string;
}

/** Like a condition, but a failure leaves a critique for `retry`. */
export interface Check {
  kind: 'check';
  name: string;
  /** An expression for the answer to put through the domain's run-time rules. */
  verify?: string;
  require?: string;
  /** A template for the critique when `require` fails. */
  critique?: string;
}

export type Definition = Action | Condition | Check;

export interface Vote {
  kind: 'vote';
  ahead: number;
  max: number;
  /** What an undecided vote does. */
  else: 'fail' | 'leader';
  by: 'answer' | 'field';
  children: Node[];
}

export interface Best {
  kind: 'best';
  of: number;
  by: 'ranking' | 'tournament' | 'confidence';
  judge?: string;
  children: Node[];
}

/** Each child takes over when a model fails the one before it, or that one takes longer than the deadline. */
export interface Fallback {
  kind: 'fallback';
  deadlineMs?: number;
  children: Node[];
}

export type Node =
  | { kind: 'action' | 'condition' | 'check'; name: string }
  | { kind: 'sequence' | 'selector' | 'optional' | 'poll'; children: Node[] }
  | { kind: 'parallel'; need?: number; children: Node[] }
  | { kind: 'retry'; max: number; critique: boolean; children: Node[] }
  | { kind: 'loop'; max: number; until?: string; children: Node[] }
  | Vote
  | Best
  | Fallback
  | { kind: 'settle'; when?: string }
  | { kind: 'abstain' };

/** A training row: its visible fields and a right answer. */
export interface Example {
  input: JsonObject;
  answer: string;
}

/** Advice in `text`, a worked case in `input` and `answer`, or both. */
export interface FrozenLesson extends Partial<Example> {
  zone: 'golden' | 'warning';
  text?: string;
  /** Words by which it is found, besides its text and input. */
  cue?: string;
  /** The keys of the rows that taught it, which never score a protocol that holds it. */
  sources?: string[];
}

export interface CarriedStudent {
  classifier: StoredStudent;
  /** The keys of the rows that it learned from, or that those were chosen among. */
  sources: string[];
}

/** A behaviour tree as plain data. */
export interface Protocol {
  /** The comment lines at the top of the file. They are no part of its hash. */
  notes: string[];
  symbols: SymbolDeclaration[];
  definitions: Definition[];
  postconditions: string[];
  root: Node;
  examples: Example[];
  lessons: FrozenLesson[];
  student?: CarriedStudent;
}

export function childrenOf(node: Node): readonly Node[] {
  return 'children' in node ? node.children : [];
}

/** The node and all below it, in tree order. An index in this list is a node's id in traces. */
export function nodesOf(node: Node): Node[] {
  return [node, ...childrenOf(node).flatMap(nodesOf)];
}

export const hasFallback = ({ root }: Protocol): boolean =>
  nodesOf(root).some(({ kind }) => kind === 'fallback');

/** The actions that a subtree can run, each once. */
export function actionsOf(protocol: Protocol, node: Node = protocol.root): Action[] {
  const used = new Set(nodesOf(node).flatMap((each) => (each.kind === 'action' ? [each.name] : [])));
  return protocol.definitions.filter((each): each is Action => each.kind === 'action' && used.has(each.name));
}
