import { yieldIfBusy } from '../core/async.ts';
import type { Cost } from '../core/cost.ts';
import { type Json, own } from '../core/json.ts';
import type { Answer, DomainView } from '../domain/types.ts';
import type { Scope } from '../expr/expression.ts';
import type { Insight } from './insight.ts';
import type { Lane } from './lane.ts';
import type { Step, Task } from './types.ts';

/** An answer as expressions and prompts read it: a later step may need the working, and not only its result. */
export const bodyOf = (answer: Answer): Json => answer.body ?? answer.value;

/** An action's result, with what a vote needs to know of it. */
export interface Draft {
  answer: Answer;
  /** A model's name, or `student`. */
  by?: string;
  tokens: number;
  confidence?: number;
  weight: number;
  /** A vote discards it when it is this many times longer than the median. */
  spike?: number;
}

export interface Failure {
  kind: 'truncated' | 'malformed' | 'rejected';
  reason: string;
  /** For the user, in place of `reason`, which is worded for the model. */
  advice?: string;
  /** The reply that failed, if a retry should be shown it with the reason. */
  reply?: string;
}

/** A symbol's value, and the answer that it came from, if it did. */
export interface Cell {
  value: Json;
  answer?: Answer;
  by?: string;
}

/** What the calls under a `fallback` node share. */
export interface Cover {
  /** It also aborts at the deadline. */
  signal: AbortSignal | undefined;
  /** Whether another child stands ready, so that a failed call is not worth repeating. */
  hasFallback: boolean;
  failedModel?: string;
}

/** How many turns of loops pass between looks at the clock and the signal. */
const TURNS_BETWEEN_CHECKS = 256;
const PICODOLLARS = 1e12;

/** What all branches of one answer share. */
export class Run {
  readonly task: Task;
  readonly domain: DomainView;
  readonly signal: AbortSignal | undefined;
  readonly cost: Cost = { calls: 0, tokens: 0, usd: 0 };
  outputTokens = 0;
  insight: Insight | undefined;
  fallback: string | undefined;
  /** Whole numbers add up to the same sum in whatever order the replies arrive. */
  private picodollars = 0;
  private turns = 0;
  private readonly uses = new Map<string, number>();
  private prompt: string | undefined;

  constructor(task: Task, domain: DomainView, signal: AbortSignal | undefined) {
    this.task = task;
    this.domain = domain;
    this.signal = signal;
  }

  get taskText(): string {
    const { domain, task } = this;
    this.prompt ??=
      domain.conversation?.messagesOf(task.fields).at(-1)?.content ?? domain.render(task.fields);
    return this.prompt;
  }

  charge({ calls, tokens, usd, estimated }: Cost): void {
    const { cost } = this;
    cost.calls += calls;
    cost.tokens += tokens;
    this.picodollars += Math.round((usd ?? 0) * PICODOLLARS);
    cost.usd = usd === null || cost.usd === null ? null : this.picodollars / PICODOLLARS;
    if (estimated) cost.estimated = true;
  }

  /** Counts a turn of any loop. Now and then it throws if the run was cancelled, or gives a pause to await. */
  turn(): Promise<void> | undefined {
    if (++this.turns % TURNS_BETWEEN_CHECKS !== 0) return undefined;
    this.signal?.throwIfAborted();
    return yieldIfBusy();
  }

  /** Counts one more use of a request, and returns how many came before. */
  use(requestKey: string): number {
    const earlier = this.uses.get(requestKey) ?? 0;
    this.uses.set(requestKey, earlier + 1);
    return earlier;
  }
}

/** One branch's view of a run. A branch reads through to its parent, and its writes stay its own until adopted. */
export class State {
  readonly run: Run;
  readonly lane: Lane | undefined;
  draft: Draft | undefined;
  failure: Failure | undefined;
  /** The failure that the current attempt of a `retry` should repair. */
  critique: Failure | undefined;
  cover: Cover | undefined;
  ms = 0;
  depth = 0;
  /** A bit for each action that has had a reply, in this branch or before it began. */
  asked: number;
  readonly steps: Step[] = [];
  private readonly parent: State | undefined;
  private cells: Map<string, Cell> | undefined;

  constructor(run: Run, parent?: State, lane?: Lane) {
    this.run = run;
    this.parent = parent;
    this.lane = lane ?? parent?.lane;
    this.critique = parent?.critique;
    this.cover = parent?.cover;
    this.depth = parent?.depth ?? 0;
    this.asked = parent?.asked ?? 0;
  }

  /** The last result, in this branch or before it began. */
  get last(): Draft | undefined {
    return this.draft ?? this.parent?.last;
  }

  private get lastFailure(): Failure | undefined {
    return this.failure ?? this.parent?.lastFailure;
  }

  get(symbol: string): Cell | undefined {
    return this.cells?.get(symbol) ?? this.parent?.get(symbol);
  }

  set(symbol: string, cell: Cell): void {
    this.cells ??= new Map();
    this.cells.set(symbol, cell);
  }

  /** This branch's own output: `@answer` if it set that, else its last result. */
  get output(): Answer | undefined {
    return this.cells?.get('@answer')?.answer ?? this.draft?.answer;
  }

  /** Who gave that output. */
  get by(): string | undefined {
    return this.cells?.get('@answer')?.by ?? this.draft?.by;
  }

  adopt(branch: State): void {
    if (branch.cells) for (const [symbol, cell] of branch.cells) this.set(symbol, cell);
    this.draft = branch.draft ?? this.draft;
  }

  fail(kind: Failure['kind'], reason: string, reply?: string): false {
    this.failure = { kind, reason, reply };
    return false;
  }

  readonly scope: Scope = (name) => {
    if (name.startsWith('@')) return this.get(name)?.value;
    const { fields } = this.run.task;
    switch (name) {
      case 'task':
        return this.run.taskText;
      case 'input':
        return fields;
      case 'slice':
        return this.run.domain.routeOf(fields);
      case 'result':
        return this.last && bodyOf(this.last.answer);
      case 'tokens':
        return this.last?.tokens;
      case 'confidence':
        return this.last?.confidence;
      case 'critique':
        return (this.critique ?? this.lastFailure)?.reason;
      case 'novelty':
        return this.run.insight?.prediction?.novelty ?? own(fields, name);
      case 'said':
        return (
          own(fields, name) ?? (this.last && (this.run.domain.classes?.labelsOf(this.last.answer) ?? []))
        );
      case 'chances': {
        const ranked = this.run.insight?.prediction?.ranked;
        return (
          own(fields, name) ??
          (ranked && Object.fromEntries(ranked.map(({ label, probability }) => [label, probability])))
        );
      }
      default:
        return own(fields, name);
    }
  };
}

/** A compiled node. It gives whether it succeeded, and fills in its own step of the trace, if there is one. */
export type Runner = (state: State, step?: Step) => boolean | Promise<boolean>;

/** Thrown by `abstain`, which ends the whole protocol. */
export const ABSTENTION = Symbol('abstention');
