import { excerpt, plural } from '../../core/format.ts';
import { canonicalJson } from '../../core/json.ts';
import type { NamedModel } from '../../model/types.ts';
import { singleCall } from '../build.ts';
import type { Candidate, Proposal } from '../candidate.ts';
import { singlesOf } from '../prompts.ts';
import type { ProposalRecord } from '../result.ts';
import type { Search } from '../search.ts';
import { type Ask, askerOf, checked } from './ask.ts';
import { instructionBrief, repairBrief, treeBrief } from './briefs.ts';
import { rowsCopied } from './copies.ts';
import { type Study, study } from './failures.ts';
import { literal, readInstruction } from './instruction.ts';
import { type ProposalKind, ROUNDS, replyCap } from './limits.ts';
import { essenceOf, readTree, treesIn } from './tree.ts';
import { tryProposal } from './trial.ts';

/** An instruction adds tokens, and a tree adds calls: each costs at least about this many times its parent. */
const LEAST_MARKUP = { instruction: 1.1, tree: 2 };

/** One line of work: instructions for one model, or whole trees. */
interface Line {
  kind: ProposalKind;
  title: string;
  /** The candidate to improve on, if a proposal could still be the cheapest safe protocol. */
  parent(): Candidate | undefined;
  brief(parent: Candidate, findings: Study): string;
  /** Throws `InputError` at a reply that is no proposal. */
  read(reply: string, parent: Candidate): Proposal;
  afterKeeping?(kept: Candidate): Promise<void>;
}

/** Has a model write instructions and trees from failures on training rows, and races them. */
export class Proposer {
  readonly records: ProposalRecord[] = [];
  /** For each line of work, what came of it and why it ended. */
  readonly explanation: string[] = [];
  private readonly search: Search;
  private readonly model: NamedModel;
  private readonly ask: Ask;
  /** The instruction in each task template that was made here. */
  private readonly instructions = new Map<string | undefined, string>();

  constructor(search: Search, model: NamedModel) {
    this.search = search;
    this.model = model;
    this.ask = askerOf(model, search.bench.session.signal);
  }

  /** Instructions make single calls, which the pilot and the votes then build on. The cheapest model comes first. */
  async writeInstructions(plains: readonly Candidate[]): Promise<void> {
    const { search } = this;
    for (const plain of plains.toSorted((a, b) => search.standing(a).price - search.standing(b).price)) {
      const model = search.bench.session.model(plain.action?.model);
      if (model.ignoresPrompt) continue;
      await this.pursue({
        kind: 'instruction',
        title: `Proposed instructions for ${model.name}`,
        parent: () =>
          [...singlesOf(search, model), plain].find(
            (each) => this.hasRoom(each, 'instruction') && !this.isMended(each),
          ),
        brief: (parent, findings) =>
          instructionBrief(parent, this.instructions.get(parent.action?.task), findings),
        read: (reply, parent) => this.instructed(parent, readInstruction(reply)),
        // The instruction may make the parent's examples needless.
        afterKeeping: async ({ action }) => {
          const bare = this.instructed(plain, this.instructions.get(action?.task) ?? '');
          if (!this.isKnown(bare)) await tryProposal(search, bare);
        },
      });
    }
  }

  async writeTrees(): Promise<void> {
    const { search } = this;
    await this.pursue({
      kind: 'tree',
      title: 'Proposed trees',
      parent: () => {
        const front = search.front();
        const hasRoom = front.some((each) => this.hasRoom(each, 'tree'));
        return hasRoom ? front.find((each) => search.standing(each).price < search.safePrice) : undefined;
      },
      brief: (parent, findings) => treeBrief(search, parent, findings),
      read: (reply, parent) => ({
        protocol: readTree(search, treesIn(reply)[0] ?? ''),
        edit: `a tree proposed by ${this.model.name}`,
        parent,
        fitted: (parent.fitted ?? 0) + 1,
      }),
    });
  }

  private hasRoom(parent: Candidate, kind: ProposalKind): boolean {
    const { search } = this;
    return search.standing(parent).price * LEAST_MARKUP[kind] < search.safePrice;
  }

  /** Whether an instruction has already made this call safe. Another would cost about the same. */
  private isMended({ action }: Candidate): boolean {
    const { search } = this;
    const settingsOf = (each: Candidate['action']) => canonicalJson({ ...each, task: undefined });
    return search.finishers.some(
      (each) =>
        this.instructions.has(each.action?.task) &&
        settingsOf(each.action) === settingsOf(action) &&
        search.isSafe(each),
    );
  }

  private instructed(parent: Candidate, instruction: string): Proposal {
    if (!parent.action) throw new Error('Only a single call can take an instruction.');
    const action = { ...parent.action, task: `${literal(instruction)}\n\n{{task}}` };
    this.instructions.set(action.task, instruction);
    const edit = `the instruction "${excerpt(instruction, 40)}"`;
    return { protocol: singleCall(this.search.experience, action), edit, parent, action, fitted: 1 };
  }

  private isKnown({ protocol }: Proposal): boolean {
    const essence = essenceOf(protocol);
    return this.search.candidates.some((each) => essenceOf(each.protocol) === essence);
  }

  private async pursue(line: Line): Promise<void> {
    const first = this.records.length;
    const ending = await this.rounds(line);
    const records = this.records.slice(first);
    const counts = (['kept', 'beaten', 'duplicate', 'refused'] as const)
      .map((fate) => ({ fate, count: records.filter((record) => record.fate === fate).length }))
      .flatMap(({ fate, count }) => (count > 0 ? [`${count} ${fate}`] : []));
    this.explanation.push(`${line.title}: ${counts.join(', ') || 'none'}. Stopped because ${ending}`);
  }

  /** Gives the reason for ending. */
  private async rounds(line: Line): Promise<string> {
    const { search } = this;
    const { most, patience } = ROUNDS[line.kind];
    if (search.training.length === 0) return 'there are no training rows to learn from.';
    for (let round = 0, misses = 0; round < most; round++) {
      const parent = line.parent();
      if (!parent) return 'a safe protocol exists, and no proposal is likely to be cheaper.';
      const findings = await study(search, parent.protocol, misses);
      if (findings.failures.length === 0) {
        return `${plural(findings.traces.length, 'training row')} showed no failure to learn from.`;
      }
      const record = await this.attempt(line, parent, line.brief(parent, findings));
      this.records.push(record);
      misses = record.fate === 'kept' ? 0 : misses + 1;
      if (misses === patience) {
        return `${patience} in a row brought no progress. The last: ${excerpt(record.reason, 200)}`;
      }
    }
    return `the limit is ${most}.`;
  }

  private async draft(line: Line, parent: Candidate, prompt: string) {
    this.search.bench.session.progress(`Asking ${this.model.name} for a new ${line.kind}`);
    const { text, problem } = await this.ask(prompt, replyCap(this.model, line.kind));
    return { text, ...(problem === undefined ? checked(() => line.read(text, parent)) : { problem }) };
  }

  private async attempt(line: Line, parent: Candidate, brief: string): Promise<ProposalRecord> {
    const { search } = this;
    const { kind } = line;
    const first = await this.draft(line, parent, brief);
    const draft =
      first.problem === undefined
        ? first
        : await this.draft(line, parent, repairBrief(kind, brief, first.text, first.problem));
    const { text } = draft;
    const record = { kind, text, repaired: draft !== first, rowsCopied: rowsCopied(text, search.training) };
    if (draft.problem !== undefined) return { ...record, fate: 'refused', reason: draft.problem };
    if (this.isKnown(draft.value)) return { ...record, fate: 'duplicate', reason: 'It was tried before.' };

    if (record.rowsCopied > 0) {
      search.bench.session.warn(
        `A proposed ${kind} copies text from ${plural(record.rowsCopied, 'training row')}. ` +
          'It is scored on other rows, but read the protocol before you share it.',
      );
    }
    const { kept, figures } = await tryProposal(search, draft.value);
    if (kept) await line.afterKeeping?.(kept);
    return { ...record, fate: kept ? 'kept' : 'beaten', reason: `It was ${figures}.` };
  }
}
