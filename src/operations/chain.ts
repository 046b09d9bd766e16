import { subjectOf } from '../certify/certificate.ts';
import { yieldIfBusy } from '../core/async.ts';
import { addCost, type Cost, NO_COST } from '../core/cost.ts';
import { InputError, StoppedError, VerifierError } from '../core/errors.ts';
import { fingerprint } from '../core/json.ts';
import { setting } from '../core/settings.ts';
import type { Chain, Domain, Instance } from '../domain/types.ts';
import { compileProtocol } from '../engine/program.ts';
import type { Outcome, Result } from '../engine/types.ts';
import type { Reply } from '../model/types.ts';
import { checkOptions } from '../session/check-options.ts';
import type { ChainOptions } from '../session/options.ts';
import { type Evidence, inSession } from '../session/session.ts';
import { openJournal } from '../store/draws.ts';
import { loadInputs, warnOfDrift } from './inputs.ts';

const STEPS_PER_CHECKPOINT = 1000;

interface Progress {
  /** The last state reached. */
  state: Instance;
  complete: boolean;
  steps: number;
  /** Steps that the domain's rules graded as wrong. Grading never steers the chain. */
  errors: number;
  /** What all steps so far cost, in this call and before. */
  usage: Cost;
}

export interface ChainResult extends Progress {
  /** `answered` unless a step gave no answer that could be applied, which ends the chain. */
  outcome: Outcome;
  reason?: string;
  spent: Cost;
  evidence: Evidence;
}

type Stuck = Pick<ChainResult, 'outcome' | 'reason'>;

async function advance(
  domain: Domain,
  chain: Chain,
  progress: Progress,
  result: Result,
): Promise<Progress | Stuck> {
  const { outcome, answer, reason } = result;
  if (outcome === 'provider_error') {
    throw new StoppedError(
      'outage',
      `Step ${progress.steps + 1} failed: ${reason} Run the same command to resume.`,
    );
  }
  if (outcome !== 'answered' || !answer) return { outcome, reason };
  try {
    const { passed } = await domain.grade(answer, progress.state);
    const next = chain.next(progress.state, answer);
    return {
      state: next ?? progress.state,
      complete: next === null,
      steps: progress.steps + 1,
      errors: progress.errors + Number(!passed),
      usage: addCost(progress.usage, result.cost),
    };
  } catch (error) {
    if (error instanceof VerifierError) return { outcome: 'verifier_error', reason: error.message };
    throw error;
  }
}

/** Runs a chain to its end. The store keeps a checkpoint and the draws since, so the same call resumes. */
export async function runChain(options: ChainOptions): Promise<ChainResult> {
  const warnings = checkOptions('runChain', options);
  return inSession(options, async (session) => {
    session.warn(...warnings);
    const lastStep = options.steps ?? Infinity;
    const { protocol, domain } = await loadInputs(options, session);
    const { chain } = domain;
    if (!chain)
      throw new InputError(
        domain.name,
        'this domain is no chain',
        `To answer rows, give \`run\` their file as ${setting('--input')}.`,
      );
    await session.load([], [protocol]);
    const program = compileProtocol(protocol, { domain, ...session.reach(true) });
    warnOfDrift(session, options.protocol, protocol, domain);

    const first = chain.start(options.start ?? {});
    const length = chain.length(first);
    const subject = subjectOf(protocol, domain, session.defaultModel);
    const journal = openJournal<Progress, Reply>(
      session.store,
      fingerprint([subject, session.filingsOf(subject.models), first, session.seed]),
    );
    session.keepDrawsIn(journal);

    let progress = journal.resumed ?? { state: first, complete: false, steps: 0, errors: 0, usage: NO_COST };
    const ending = (stuck: Stuck) => ({
      ...stuck,
      ...progress,
      spent: session.spent,
      evidence: session.evidence,
    });
    try {
      while (!progress.complete && progress.steps < lastStep) {
        // The step's number identifies it: a state that comes round again must not replay its old draws.
        const task = { key: `${session.seed}/${progress.steps}`, fields: domain.fieldsOf(progress.state) };
        const next = await advance(domain, chain, progress, await program(task, { signal: session.signal }));
        if ('outcome' in next) return ending(next);
        progress = next;
        if (progress.steps % STEPS_PER_CHECKPOINT === 0) journal.checkpoint(progress);
        session.progress('Running the chain', progress.steps, length);
        const pause = yieldIfBusy();
        if (pause) await pause;
      }
      journal.checkpoint(progress);
      return ending({ outcome: 'answered' });
    } finally {
      journal.flush();
    }
  });
}
