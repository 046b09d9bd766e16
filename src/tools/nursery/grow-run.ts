import { type Cost, NO_COST } from '../../core/cost.ts';
import { messageOf } from '../../core/errors.ts';
import { causedBy } from '../frames/frame.ts';
import type { CallHandle } from '../frames/responder.ts';
import type { ScoredCandidate } from './candidate.ts';
import { givenCandidates } from './grow-protocol.ts';
import { runHarness } from './harness.ts';
import { hasAgent } from './models.ts';
import { type ClaimStanding, claimStandings } from './promotion.ts';
import type { Round } from './prompts.ts';
import { type Limits, limitsOf, type Report, runStatic, stagnationOf } from './rounds.ts';
import type { Setup } from './setup.ts';
import type { Workbench } from './workbench.ts';

export interface NurseryGrowResult {
  success: boolean;
  /** Why the run ended early. The best protocol until then is still given. */
  error?: string;
  mode: 'static' | 'harness';
  runId: string;
  best: ScoredCandidate | null;
  bestSpec: string;
  bestScore: number | null;
  /** How the best protocol stands on each claim that was asked for. */
  claims: ClaimStanding[];
  iterations: number;
  stopReason: 'maxIterations' | 'patience' | 'exhausted' | 'error';
  history: Round[];
  /** How many search rows there were to measure on. */
  instances: number;
  evidence: ScoredCandidate['evidence'];
  spent: Cost;
  warnings: string[];
}

/** An event of the run, such as `bt:step`, as a frame's content. */
export function announce(bench: Workbench, { emit }: CallHandle, event: string, details: object = {}): void {
  const content = { event, iteration: bench.history.length, bestScore: bench.bestScore, ...details };
  if (bench.options.debug) console.error(`nursery: ${JSON.stringify(content)}`);
  emit({ type: 'PROGRESS', content });
}

function stopReasonOf(history: readonly Round[], limits: Limits): NurseryGrowResult['stopReason'] {
  if (stagnationOf(history) >= limits.patience) return 'patience';
  return history.length >= limits.maxIterations ? 'maxIterations' : 'exhausted';
}

/** Gives the reason if the harness's tree failed. */
async function runRounds(bench: Workbench, setup: Setup, limits: Limits, report: Report) {
  const { options } = bench;
  const isIdle = setup.obstacle !== undefined && !setup.agent && !options.initialSpec;
  for (const given of givenCandidates({ includeDefaultSeeds: isIdle, ...options })) bench.add(given, true);
  if (setup.agent) return runHarness(bench, setup.agent, limits, report);
  await runStatic(bench, limits, report);
  return undefined;
}

/** One whole run. Whatever ends it early is in the result, beside all that was found until then. */
export async function growOn(bench: Workbench, handle: CallHandle): Promise<NurseryGrowResult> {
  const { options, history, runId } = bench;
  const limits = limitsOf(options);
  const setup = await bench.setup;
  let error: string | undefined;
  let cause: unknown;
  try {
    error = await runRounds(bench, setup, limits, (step, more) =>
      announce(bench, handle, 'bt:step', { step, ...more }),
    );
    announce(bench, handle, error === undefined ? 'bt:tree_complete' : 'bt:tree_failed', { error });
  } catch (thrown) {
    cause = thrown;
    error = messageOf(thrown);
    announce(bench, handle, 'bt:error', { error });
  }
  const { session, study, obstacle, domain } = setup;
  const mode = hasAgent(options) ? 'harness' : 'static';
  const evidence = obstacle ? 'declared' : session.evidence;
  const status = handle.signal.aborted ? 'cancelled' : error === undefined ? 'complete' : 'failed';
  const { requirement = '' } = options;
  bench.graph.recordRun(runId, { requirement, domain: domain?.name, mode, status, evidence, error });
  return causedBy<NurseryGrowResult>(cause, {
    success: error === undefined,
    ...(error !== undefined && { error }),
    mode,
    runId,
    best: bench.best?.scored ?? null,
    bestSpec: bench.bestSpec,
    bestScore: bench.bestScore,
    claims: claimStandings(study, bench.best?.candidate),
    iterations: history.length,
    stopReason: error === undefined ? stopReasonOf(history, limits) : 'error',
    history: [...history],
    instances: study?.rows.length ?? 0,
    evidence,
    spent: study ? session.spent : { ...NO_COST },
    warnings: [
      ...(obstacle ? [`${obstacle} Nothing was measured, and every figure is declared.`] : []),
      ...session.warnings,
    ],
  });
}
