import { compileExpression } from '../expr/expression.ts';
import type { Vote } from '../protocol/types.ts';
import { quantile } from '../stats/summary.ts';
import { type Branch, type Finished, runBranches } from './branches.ts';
import { bodyOf, type Failure, type Runner, type State } from './state.ts';
import { FieldTally, Tally } from './tally.ts';
import type { Step } from './types.ts';

export interface Voter extends Branch {
  /** The most that its ballot can count; infinite when that depends on the reply. */
  weight: number;
}

/** Forgives the rounding in a sum of weights. */
const SLACK = 1e-9;

/** The ballots of one vote or poll. */
class Count {
  readonly tally = new Tally<State>();
  private readonly state: State;
  private readonly fields: FieldTally | undefined;
  private readonly lengths: number[] = [];
  private discarded: Failure | undefined;
  /** The latest ballot that counted. */
  latest: State | undefined;

  constructor(state: State, by: Vote['by']) {
    this.state = state;
    this.fields = by === 'field' ? new FieldTally(state.run.domain) : undefined;
  }

  get lead(): number {
    return (this.fields ?? this.tally).lead;
  }

  add(ballots: readonly Finished[]): void {
    for (const { state } of ballots) if (state.draft) this.lengths.push(state.draft.tokens);
    for (const { state, succeeded } of ballots) {
      const { output, draft } = state;
      const isSpike = draft?.spike !== undefined && draft.tokens > draft.spike * quantile(this.lengths, 0.5);
      this.latest = succeeded && output && !isSpike ? state : undefined;
      if (!this.latest || !output) {
        this.discarded = state.failure ?? this.discarded;
        continue;
      }
      this.tally.cast(output.key, draft?.weight ?? 1, state);
      this.fields?.cast(output, draft?.weight ?? 1);
    }
  }

  /** Makes the leader the answer. False if there is none. */
  elect(step: Step | undefined): boolean {
    const { state, tally } = this;
    const answer = this.fields ? this.fields.compose() : tally.leader?.output;
    if (!tally.leader || !answer) return false;
    state.adopt(tally.leader);
    if (this.fields) {
      state.draft = { answer, by: state.by, tokens: state.draft?.tokens ?? 0, weight: 1 };
      if (state.get('@answer')?.answer) state.set('@answer', { value: bodyOf(answer), answer });
    }
    if (step) Object.assign(step, { note: `won ${tally}`, answer: answer.text });
    return true;
  }

  /** A part that does not settle a poll is no failure of the poll, so it leaves no critique. */
  stillOpen(step: Step | undefined): false {
    if (step) step.note = `open at ${this.tally}`;
    return false;
  }

  undecided(): false {
    if (this.tally.leader || !this.discarded)
      return this.state.fail('rejected', `The vote was undecided at ${this.tally}.`);
    this.state.failure = this.discarded;
    return false;
  }
}

/** Draws until one answer is far enough ahead, each time only as many as could settle it. */
function compileRace(vote: Vote, voters: readonly Voter[]): (state: State, count: Count) => Promise<boolean> {
  const turns = Array.from({ length: vote.max }, (_, turn) => voters[turn % voters.length] as Voter);
  const weightLeft = new Array<number>(vote.max + 1).fill(0);
  for (let turn = vote.max - 1; turn >= 0; turn--)
    weightLeft[turn] = (weightLeft[turn + 1] ?? 0) + (turns[turn]?.weight ?? 0);
  const isWon = (lead: number, turn: number) =>
    lead >= vote.ahead - SLACK || (vote.else === 'leader' && lead > (weightLeft[turn] ?? 0) + SLACK);

  return async (state, count) => {
    for (let turn = 0; !isWon(count.lead, turn); ) {
      if (turn === vote.max) return vote.else === 'leader';
      if (vote.else === 'fail' && count.lead + (weightLeft[turn] ?? 0) < vote.ahead - SLACK) return false;
      const first = turn;
      for (let reach = count.lead; turn < vote.max && !isWon(reach, turn); turn++)
        reach += turns[turn]?.weight ?? 0;
      count.add(await runBranches(state, turns.slice(first, turn)));
    }
    return true;
  };
}

export function compileVote(vote: Vote, voters: readonly Voter[]): Runner {
  const race = compileRace(vote, voters);
  return async (state, step) => {
    const count = new Count(state, vote.by);
    return ((await race(state, count)) && count.elect(step)) || count.undecided();
  };
}

/** A part of a poll. `traced` adds the part's own line to the trace. */
export type PollPart =
  | { kind: 'ballots'; voters: Voter[] }
  | { kind: 'settle'; when: string | undefined; traced: (runner: Runner) => Runner }
  | { kind: 'vote'; vote: Vote; voters: Voter[]; traced: (runner: Runner) => Runner };

/** Gives whether the part has settled the poll. */
function compilePart(part: PollPart): (state: State, count: Count) => boolean | Promise<boolean> {
  if (part.kind === 'ballots') {
    return async (state, count) => {
      count.add(await runBranches(state, part.voters));
      return false;
    };
  }
  if (part.kind === 'vote') {
    const race = compileRace(part.vote, part.voters);
    return (state, count) =>
      part.traced(
        async (_, step) => ((await race(state, count)) && count.elect(step)) || count.stillOpen(step),
      )(state);
  }
  const when = part.when === undefined ? undefined : compileExpression(part.when).evaluate;
  return (state, count) => {
    const scope = (name: string) => {
      if (name === 'lead' || name === 'votes' || name === 'total') return count.tally[name];
      const isOfBallot = name === 'tokens' || name === 'confidence' || name === 'result';
      return isOfBallot ? count.latest?.scope(name) : state.scope(name);
    };
    return part.traced(
      (_, step) => ((!when || Boolean(when(scope))) && count.elect(step)) || count.stillOpen(step),
    )(state);
  };
}

/** A vote with a script: ballots in a set order, and a rule for stopping after any of them. */
export function compilePoll(parts: readonly PollPart[]): Runner {
  const compiled = parts.map(compilePart);
  return async (state) => {
    const count = new Count(state, 'answer');
    for (const settles of compiled) if (await settles(state, count)) return true;
    return count.undecided();
  };
}
