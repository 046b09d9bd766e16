import { EspalierError, InputError, StoppedError } from '../../core/errors.ts';
import type { Context, Report } from '../commands/context.ts';
import { dutiesIn, readView, type View } from '../commands/view.ts';
import { ForgeError } from '../errors.ts';
import type { BudgetFlags, LoopBudget } from './budget.ts';

export interface LoopFlags extends BudgetFlags {
  once?: boolean;
  sleepSecs: number;
}

const EXIT_STOPPED = 3;

const isSpent = (error: unknown): error is StoppedError =>
  error instanceof StoppedError && error.reason === 'budget';

/** What one pass of a loop did, and what it could not do. */
export class Round {
  readonly actions: string[] = [];
  readonly problems: string[] = [];
  /** Set when more work may be waiting, so that the next round starts at once. */
  busy = false;
  readonly #context: Context;

  constructor(context: Context) {
    this.#context = context;
  }

  did({ text }: Pick<Report, 'text'>): void {
    this.actions.push(text);
    this.#context.host.note(text);
  }

  failed(problem: string): void {
    this.problems.push(problem);
    this.#context.host.note(`error: ${problem}`);
  }

  /** A step that fails is noted, and the others go on. Waiting cures no bad setting and no spent budget. */
  async step(work: () => Promise<unknown>): Promise<void> {
    try {
      await work();
    } catch (error) {
      const lasting =
        error instanceof InputError ||
        isSpent(error) ||
        (error instanceof ForgeError && error.status === 401);
      if (lasting || !(error instanceof EspalierError) || this.#context.host.signal.aborted) throw error;
      this.failed(error.message);
    }
  }
}

/** Each step of a loop acts on what the last one wrote, so its dry run can only say what is due. */
export async function previewRound(
  context: Context,
  openWork: (view: View) => string[] = () => [],
): Promise<Report> {
  const view = await readView(context);
  const { blocking, advisory } = dutiesIn(context, view);
  const actions = [...[...blocking, ...advisory].map(({ message }) => message), ...openWork(view)];
  return { json: { actions, problems: [] }, text: actions.join('\n') || 'Nothing is due.' };
}

export async function runRounds(
  context: Context,
  flags: LoopFlags,
  budget: LoopBudget,
  play: (round: Round) => Promise<void>,
): Promise<Report> {
  for (;;) {
    context.host.signal.throwIfAborted();
    const round = new Round(context);
    const { actions, problems } = round;
    try {
      await round.step(() => play(round));
      if (!flags.once) budget.requireRoom();
    } catch (error) {
      if (!isSpent(error)) throw error;
      const stop = { reason: error.reason, message: error.message };
      return { json: { actions, problems, stop }, text: error.message, exitCode: EXIT_STOPPED };
    }
    if (flags.once) {
      const text = `The round is over: ${actions.length} done, ${problems.length} failed.`;
      return { json: { actions, problems }, text, exitCode: problems.length > 0 ? 1 : 0 };
    }
    if (!round.busy || problems.length > 0) await context.host.sleep(flags.sleepSecs * 1000);
  }
}
