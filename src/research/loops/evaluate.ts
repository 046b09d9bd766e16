import { stripVTControlCharacters } from 'node:util';
import { InputError } from '../../core/errors.ts';
import { ownPath, parseJson } from '../../core/json.ts';
import { RoleError } from '../../roles/errors.ts';
import { mean } from '../../stats/summary.ts';
import type { Measured } from '../commands/attempt.ts';
import type { Context } from '../commands/context.ts';
import { evaluatorHash } from '../commands/review.ts';
import { protocolViolation } from '../project/models.ts';
import { type Preparation, readPreparation } from '../project/prepare.ts';
import type { Program } from '../project/program.ts';
import { requiredGain } from '../state/decision.ts';
import { gainOf } from '../state/queries.ts';
import { formatMetric } from '../wire/comment.ts';
import { parseFloatText } from '../wire/events.ts';
import { isMetered, type LoopBudget, wasStopped } from './budget.ts';
import { inCleanCheckout, runShell } from './workbench.ts';

type Evaluator = Preparation & { command: string; program: Program; budget: LoopBudget };

interface Failure {
  summary: string;
  /** The evaluator's own output. It may hold a secret, so it is for this terminal only. */
  detail?: string;
  /** Set when the commit is not to blame. */
  isOutage?: boolean;
}

export const describeFailure = ({ summary, detail }: Failure): string =>
  detail ? `${summary}: ${detail}` : summary;

/** Either every run's metric, or why there is none. */
export interface Measurement {
  runs: number[];
  failure?: Failure;
  envSha: string | undefined;
}

const SHORTEST_SETUP_MS = 600_000;

/** From the root checkout, so that no candidate chooses how it is measured. */
export function readEvaluator(context: Context, program: Program, budget: LoopBudget): Evaluator {
  const preparation = readPreparation(context.root);
  const { command, repeats } = preparation;
  if (!command)
    throw new InputError('PREPARE.md', 'it names no evaluator', 'Add a line `eval_command: COMMAND`.');
  if (program.noiseMargin > 0 && repeats < 2) {
    throw new InputError('PREPARE.md', 'noise_margin needs repeated runs', 'Set eval_repeats to 2 or more.');
  }
  if (!isMetered(command)) budget.refuseUnmetered('an eval_command that is not one `espalier eval … --json`');
  return { ...preparation, command, program, budget };
}

function readMetric(stdout: string, { metricKey, metricPattern }: Evaluator): number | undefined {
  const text = stripVTControlCharacters(stdout).trim();
  if (metricKey === undefined) return parseFloatText([...text.matchAll(metricPattern)].at(-1)?.[1] ?? '');
  const values = [text, ...text.split('\n').reverse()].map((part) => ownPath(parseJson(part), metricKey));
  const value = values.find((found) => found !== undefined);
  return typeof value === 'number' && Number.isFinite(value) ? value : undefined;
}

async function runRepeatedly(
  context: Context,
  evaluator: Evaluator,
  cwd: string,
): Promise<Omit<Measurement, 'envSha'>> {
  const { command, prerequisite, repeats, budget } = evaluator;
  const timeoutMs = 2 * evaluator.expectedMs;
  const runs: number[] = [];
  try {
    if (prerequisite) {
      await runShell(context, {
        command: prerequisite,
        cwd,
        timeoutMs: Math.max(timeoutMs, SHORTEST_SETUP_MS),
      });
    }
    while (runs.length < repeats) {
      // Every commit gets the same seeds, so that reviewers agree and no seed favours the candidate.
      const env = { POLYRESEARCH_SEED: String(runs.length + 1) };
      const run = (line: string) => runShell(context, { command: line, cwd, timeoutMs, env });
      const stdout = await (isMetered(command) ? budget.spend(command, run) : run(command));
      const metric = readMetric(stdout, evaluator);
      if (metric === undefined) {
        return {
          runs: [],
          failure: { summary: 'the evaluator printed no metric', detail: stdout.slice(-500) },
        };
      }
      runs.push(metric);
    }
    return { runs };
  } catch (error) {
    if (!(error instanceof RoleError)) throw error;
    if (evaluator.program.protocol && wasStopped(error)) {
      const summary = 'the evaluator was stopped by a budget, a quota or an outage';
      return { runs: [], failure: { summary, detail: error.message, isOutage: true } };
    }
    const late = error.message.startsWith('sh timed out');
    const summary = late ? 'the evaluator was stopped at twice its expected time' : 'the evaluator failed';
    return { runs: [], failure: { summary, detail: error.message } };
  }
}

/** Measures a commit and nothing else: whatever an experiment left uncommitted is not in the checkout. */
export function measure(context: Context, evaluator: Evaluator, commit: string): Promise<Measurement> {
  context.host.note(`Measuring ${commit.slice(0, 7)}.`);
  return inCleanCheckout(context, commit, async (folder) => {
    const envSha = await evaluatorHash(context.git.in(folder));
    const violation = await protocolViolation(context.git, commit, evaluator.program);
    if (violation) return { runs: [], failure: { summary: violation }, envSha };
    return { ...(await runRepeatedly(context, evaluator, folder)), envSha };
  });
}

/** As it is posted, so that the lead reaches the same verdict from the comment. */
const postedMean = (runs: number[]) => (runs.length === 0 ? 0 : Number(formatMetric(mean(runs))));

function varianceOfMean(runs: number[]): number {
  // The mean of equal floats can differ from them in its last digit.
  if (new Set(runs).size === 1) return 0;
  const average = mean(runs);
  return runs.reduce((sum, run) => sum + (run - average) ** 2, 0) / (runs.length - 1) / runs.length;
}

/** `noise` is the standard error of the gain, and `remark` what a reader should know of the runs. */
export function compare(
  candidate: Measurement,
  base: Measurement,
  program: Program,
): Measured & { noise?: number; remark?: string } {
  const { runs } = candidate;
  const figures = { metric: postedMean(runs), baseline: postedMean(base.runs) };
  if (base.failure)
    return { ...figures, observation: 'infra_failure', remark: `on the base, ${base.failure.summary}` };
  if (candidate.failure) {
    const { isOutage, summary } = candidate.failure;
    return { ...figures, observation: isOutage ? 'infra_failure' : 'crashed', remark: summary };
  }
  const repeated = runs.length > 1 && base.runs.length > 1;
  const noise = repeated
    ? Number(Math.sqrt(varianceOfMean(runs) + varianceOfMean(base.runs)).toPrecision(4))
    : undefined;
  const improved = gainOf(figures.metric, figures.baseline, program) > requiredGain(program, noise);
  const range = `${formatMetric(Math.min(...runs))} to ${formatMetric(Math.max(...runs))}`;
  const spread =
    new Set(runs).size > 1
      ? `mean of ${runs.length} runs, ${range}`
      : `all ${runs.length} runs gave the same metric; if chance plays a part, the evaluator must use POLYRESEARCH_SEED`;
  const remark = repeated ? spread : undefined;
  return { ...figures, observation: improved ? 'improved' : 'no_improvement', noise, remark };
}
