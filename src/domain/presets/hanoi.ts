import { InputError, VerifierError } from '../../core/errors.ts';
import { isRecord, type JsonObject, own } from '../../core/json.ts';
import { randomInteger, seededRandom } from '../../core/random.ts';
import { suggest } from '../../core/suggest.ts';
import { embeddedJson } from '../answer/find-json.ts';
import { versionFunctions } from '../identity.ts';
import { malformed, PASSED, wrong } from '../rules/rule.ts';
import type { DomainSpec } from '../spec.ts';
import type { Instance, Verdict } from '../types.ts';

/** Each peg's disks from the bottom up. Disk 1 is the smallest. */
type Pegs = number[][];
type Move = [disk: number, from: number, to: number];

const GOAL = 2;
const DEFAULT_DISKS = 4;
const MAX_DISKS = 30;

const TASK = `Make one move in a Tower of Hanoi with {{disks}} disks. The pegs are 0, 1 and 2, and all disks must end on peg 2. Disk 1 is the smallest. Only a top disk may move, and never onto a smaller one.

If the previous move did not move disk 1, move disk 1: along 0 -> 1 -> 2 -> 0 when the number of disks is even, along 0 -> 2 -> 1 -> 0 when it is odd. Otherwise make the only legal move that leaves disk 1 alone.

Reply with JSON only: {"move": [disk, from peg, to peg], "next_state": [peg 0, peg 1, peg 2]}

Previous move: {{previousMove}}{{^previousMove}}none{{/previousMove}}
Pegs, each from the bottom up: {{pegs}}`;

const thirdPeg = (one: number, another: number) => 3 - one - another;

function moved(pegs: Pegs, [disk, from, to]: Move): Pegs {
  return pegs.map((peg, index) => (index === from ? peg.slice(0, -1) : index === to ? [...peg, disk] : peg));
}

/** The first move of the shortest way to the goal from any legal state, and that way's length. */
function shortestWay(pegs: Pegs, disks: number): { move: Move | undefined; length: number } {
  const pegOf = new Array<number>(disks + 1);
  for (const [index, peg] of pegs.entries()) for (const disk of peg) pegOf[disk] = index;
  let move: Move | undefined;
  let length = 0;
  for (let disk = disks, target = GOAL; disk >= 1; disk--) {
    const from = pegOf[disk] ?? target;
    if (from === target) continue;
    move = [disk, from, target];
    length += 2 ** (disk - 1);
    target = thirdPeg(from, target);
  }
  return { move, length };
}

/** `null` once the puzzle is solved. */
function stepAt(disks: number, pegs: Pegs, previousMove: Move | null): Instance | null {
  const { move } = shortestWay(pegs, disks);
  return move ? { disks, pegs, previousMove, solution: { move, next_state: moved(pegs, move) } } : null;
}

function pegsAfter(moves: number, disks: number): Pegs {
  const pegs: Pegs = [[], [], []];
  let [from, to, left] = [0, GOAL, moves];
  for (let disk = disks; disk >= 1; disk--) {
    const half = 2 ** (disk - 1);
    pegs[left < half ? from : to]?.push(disk);
    if (left < half) to = thirdPeg(from, to);
    else [from, left] = [thirdPeg(from, to), left - half];
  }
  return pegs;
}

function stepAfter(moves: number, disks: number): Instance {
  const previous = moves > 0 ? shortestWay(pegsAfter(moves - 1, disks), disks).move : undefined;
  return stepAt(disks, pegsAfter(moves, disks), previous ?? null) as Instance;
}

function diskCount(disks: unknown): number {
  if (typeof disks === 'number' && Number.isInteger(disks) && disks >= 1 && disks <= MAX_DISKS) return disks;
  throw new InputError(
    'disks',
    `${JSON.stringify(disks)} is not a number of disks`,
    `Give a whole number from 1 to ${MAX_DISKS}.`,
  );
}

/** A random step of an optimal run of `disks` disks, by default from 3 to 20. */
export function generateHanoiInstance(seed: number, parameters: JsonObject | number = {}): Instance {
  const random = seededRandom('hanoi', seed);
  const given = typeof parameters === 'number' ? parameters : parameters.disks;
  const disks = diskCount(given ?? randomInteger(random, 3, 20));
  return stepAfter(randomInteger(random, 0, 2 ** disks - 2), disks);
}

const isPeg = (value: unknown) => value === 0 || value === 1 || value === 2;

const samePeg = (peg: readonly number[], claimed: unknown) =>
  Array.isArray(claimed) &&
  claimed.length === peg.length &&
  peg.every((disk, index) => disk === claimed[index]);

/** Whether the move is legal and `next_state` follows from it. It does not ask whether the move is the best. */
export function verifyHanoiMove(output: unknown, instance: Instance): Verdict {
  const pegs = instance.pegs as Pegs;
  const answer = typeof output === 'string' ? embeddedJson(output, true) : output;
  const [move, claimed] = [own(answer, 'move'), own(answer, 'next_state')];
  if (
    !Array.isArray(move) ||
    move.length !== 3 ||
    !Number.isInteger(move[0]) ||
    !isPeg(move[1]) ||
    !isPeg(move[2])
  ) {
    return malformed('BAD_MOVE', '`move` must be [disk, from peg, to peg], with pegs 0, 1 or 2.');
  }
  const [disk, from, to] = move as Move;
  if (from === to) return wrong('ILLEGAL_MOVE', 'The disk must move to another peg.');
  if (pegs[from]?.at(-1) !== disk) return wrong('ILLEGAL_MOVE', `Disk ${disk} is not on top of peg ${from}.`);
  if ((pegs[to]?.at(-1) ?? Infinity) < disk)
    return wrong('ILLEGAL_MOVE', `Peg ${to} has a smaller disk on top.`);
  const follows =
    Array.isArray(claimed) &&
    claimed.length === 3 &&
    moved(pegs, move as Move).every((peg, index) => samePeg(peg, claimed[index]));
  return follows ? PASSED : wrong('STATE_MISMATCH', '`next_state` is not the pegs after that move.');
}

function start(parameters: JsonObject): Instance {
  const unknown = Object.keys(parameters).find((name) => name !== 'disks');
  if (unknown) throw new InputError(unknown, 'the chain has no such parameter', suggest(unknown, ['disks']));
  return stepAfter(0, diskCount(parameters.disks ?? DEFAULT_DISKS));
}

function next(state: Instance, output: unknown): Instance | null {
  const verdict = verifyHanoiMove(isRecord(output) ? output : null, state);
  if (!verdict.passed) throw new VerifierError(`The move cannot be made. ${verdict.message}`);
  return stepAt(Number(state.disks), own(output, 'next_state') as Pegs, own(output, 'move') as Move);
}

const length = (first: Instance) => shortestWay(first.pegs as Pegs, Number(first.disks)).length;

versionFunctions('hanoi/1', { verifyHanoiMove, start, next, length });

/** A chain whose step is one move of the Tower of Hanoi. */
export function createHanoiSpec(): DomainSpec {
  return {
    name: 'hanoi',
    description: 'One move of the Tower of Hanoi, with the state that follows it.',
    type: 'chain',
    taskTemplate: TASK,
    maxTokens: 256,
    instanceGenerator: { type: 'function', name: 'generateHanoiInstance' },
    verifier: {
      type: 'composite',
      rules: [
        { type: 'required_fields', fields: ['move', 'next_state'] },
        { type: 'function', name: 'verifyHanoiMove', runtime: true },
        { type: 'equals', field: 'move', fieldRef: 'solution.move', code: 'NOT_OPTIMAL' },
      ],
    },
    slices: { small: 'disks <= 8', medium: 'disks <= 14', large: 'true' },
    solutionRef: 'solution',
    chain: { start, next, length },
  };
}
