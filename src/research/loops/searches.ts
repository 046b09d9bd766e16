import type { Proposal } from '../commands/generate.ts';
import type { View } from '../commands/view.ts';
import { byTime } from '../state/thread.ts';
import type { Thesis } from '../state/types.ts';

const CALL_LIMITS = [3, 5, 9, 15, 25];
/** The ledger's words for a search that ran to its end. */
const CONCLUSIVE = new Set(['accepted', 'non_improvement', 'discarded']);

/** The one setting that text on the forge can give `grow`. It cannot name a model, a file or a command. */
export function callLimitIn(text: string): number | undefined {
  const digits = /^max_calls_per_task:[ \t]*([1-9]\d?)[ \t\r]*$/m.exec(text)?.[1];
  return digits === undefined ? undefined : Number(digits);
}

const limitsIn = (texts: string[]): number[] => texts.flatMap((text) => callLimitIn(text) ?? []);
const limitsOf = (theses: Thesis[]): number[] => limitsIn(theses.map(({ issue }) => issue.body));

/** The limit in the maintainer's latest comment that names one. */
function requestedLimit({ trail, program }: View): number | undefined {
  const comments = trail.comments.filter(({ author }) => author === program.maintainer).sort(byTime);
  return limitsIn(comments.map(({ body }) => body.trim().replace(/^\/(approve|reject)\s+/, ''))).at(-1);
}

/** A search covers every smaller limit too. */
function largestSearched({ state, ledger }: View): number {
  const finished = new Set(
    ledger.flatMap(([thesis, , , , status]) => (CONCLUSIVE.has(status) ? thesis : [])),
  );
  return Math.max(0, ...limitsOf(state.theses.filter(({ issue }) => finished.has(`#${issue.number}`))));
}

function allowedLimits(view: View): number[] {
  const requested = requestedLimit(view);
  if (requested !== undefined) return [...CALL_LIMITS.filter((limit) => limit < requested), requested];
  const rejected = view.state.theses.filter((thesis) => thesis.verdicts.at(-1)?.verdict === 'reject');
  return CALL_LIMITS.filter((limit) => limit < Math.min(...limitsOf(rejected)));
}

function annotationsOf({ annotations, attempts }: Thesis): string[] {
  return [...annotations, ...attempts.flatMap((attempt) => attempt.annotations ?? [])].map(
    ({ text }) => text,
  );
}

/**
 * Theses for a protocol project whose lead has no agent: ever larger searches. Anyone can annotate, so a limit
 * that an annotation warns of is only put last.
 */
export function searchProposals(view: View): Proposal[] {
  const { theses } = view.state;
  const proposed = new Set(limitsOf(theses));
  const searched = largestSearched(view);
  const doubted = new Set(limitsIn(theses.flatMap(annotationsOf)));
  return allowedLimits(view)
    .filter((limit) => limit > searched && !proposed.has(limit))
    .sort((a, b) => Number(doubted.has(a)) - Number(doubted.has(b)))
    .map((limit) => ({
      title: `Grow a protocol of at most ${limit} calls a task`,
      body: `Search for a protocol that beats the present one and never makes more than ${limit} model calls for one task.\n\nmax_calls_per_task: ${limit}\n`,
    }));
}
