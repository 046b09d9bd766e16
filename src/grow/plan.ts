import { followsFromRates } from '../certify/claims/claim.ts';
import { claimsOf } from '../certify/claims/index.ts';
import { goalIn, loopholeIn, requireEnoughRows, rowsFor } from '../certify/goal.ts';
import { instancesToGenerate } from '../certify/ladder.ts';
import { InputError } from '../core/errors.ts';
import { plural } from '../core/format.ts';
import { seededRandom, shuffled } from '../core/random.ts';
import { settingName } from '../core/settings.ts';
import type { Domain } from '../domain/types.ts';
import { frozen } from '../experience/library.ts';
import { readLibrary } from '../experience/library-file.ts';
import { needsBuying } from '../measure/keys.ts';
import { Measurer } from '../measure/measurer.ts';
import { sampleWarnings } from '../measure/sample-warnings.ts';
import { apartFrom, type Row, sourcesOf, splitDomain, unseenBy } from '../measure/split.ts';
import { readsPrompt } from '../model/abilities.ts';
import type { Embedder } from '../model/embed/types.ts';
import type { NamedModel } from '../model/types.ts';
import { domainFor, examplesFrom, lacksLessons, protocolFrom, withExamples } from '../operations/inputs.ts';
import type { Learned } from '../protocol/artefacts.ts';
import type { Protocol } from '../protocol/types.ts';
import { completeGoal, type FullGoal } from '../session/options.ts';
import { nameOf, type Session } from '../session/session.ts';
import type { GrowOptions } from './options.ts';

const DEFAULT_MAX_CALLS = 32;
const FEWEST_SEARCH_ROWS = 4;
/** Paid measurements stop at this many, or at enough to expect 40 errors at the target if that is more. */
const AMPLE_SEARCH_ROWS = 400;
const AMPLE_ERRORS = 40;
/** Other claims get this many times the rows on which a perfect score would pass. */
const AMPLE_MULTIPLE = 4;
/** Free measurements stop here, where an accuracy is known to within a point. A student still learns from every row. */
export const AMPLE_FREE_ROWS = 20_000;
/** The first batch of every race. */
export const FIRST_BATCH = 16;
/** The most examples in one prompt. */
export const MOST_EXAMPLES = 16;

/** All that is settled before anything is spent. */
export interface Plan extends SearchPlan {
  sealed: Row[];
  sealedShare: number;
  /** The most rows worth paying for in a measurement that certifies nothing. */
  ampleRows: number;
}

/** The part of a plan that a `Study` is given. It holds no sealed row. */
export interface SearchPlan {
  measurer: Measurer;
  goal: FullGoal;
  models: NamedModel[];
  baseline: Protocol | undefined;
  proposer: NamedModel | undefined;
  /** Whether a student may be fitted. */
  student: boolean;
  /** Whether some rows have no key until a teacher is paid for it. */
  buysKeys: boolean;
  embedder?: Embedder;
  maxCalls: number;
  /** The rows that score candidates, in the order in which races take them. */
  scoring: Row[];
  training: Row[];
  /** The other rows of the groups that score. Only what is fitted in folds of groups may learn from them. */
  siblings: Row[];
  /** Rows that a person labelled for their difficulty. Only a student learns from them. */
  picked?: Row[];
  sealedCount: number;
  learned: Learned;
  chain?: GrowOptions['chain'];
}

/** The most search rows worth paying for. A claim about a rare class needs more, to see enough of that class. */
function ampleRowsFor(goal: FullGoal, rows: readonly Row[], domain: Domain): number {
  const forClaims = claimsOf(goal).map((claim) =>
    followsFromRates(claim)
      ? 0
      : (AMPLE_MULTIPLE * claim.rowsNeeded() * rows.length) / rowsFor(claim, rows, domain),
  );
  return Math.ceil(Math.max(AMPLE_SEARCH_ROWS, AMPLE_ERRORS / (1 - goal.target), ...forClaims));
}

export async function makePlan(session: Session, options: GrowOptions): Promise<Plan> {
  const asked = completeGoal(options);
  const maxCalls = options.maxCallsPerTask ?? DEFAULT_MAX_CALLS;
  if (options.models.length === 0)
    throw new InputError(
      settingName('--model', 'models'),
      'no model was given',
      'Name one, such as openai:gpt-4.1-nano.',
    );
  const domain = await domainFor(options, session);
  const goal = goalIn(domain, asked);
  const instances = options.instances ?? (domain.generated ? instancesToGenerate(goal) : undefined);
  const splitOptions = { sealed: options.sealed, instances };
  const library = options.library === undefined ? undefined : readLibrary(options.library, domain.fieldsOf);
  const lessons = frozen(library?.lessons ?? []);
  const withLessons = (protocol: Protocol) => (lacksLessons(protocol) ? { ...protocol, lessons } : protocol);
  const baseline =
    options.baseline === undefined
      ? undefined
      : await withExamples(withLessons(protocolFrom(options.baseline)), domain, splitOptions);
  const split = await splitDomain(domain, splitOptions);
  session.warn(...sampleWarnings(domain, split));
  const learnedBefore = [{ examples: [], lessons }, ...(baseline ? [baseline] : [])];
  const sources = [...sourcesOf(learnedBefore), ...(library?.rows ?? [])];
  const unseen = (rows: Row[]) => unseenBy(sources, rows, split);
  const { teacher } = domain;
  const sealed = unseen(split.sealed);
  if (options.certify !== false) requireEnoughRows(goal, { domain, rows: sealed, share: split.sealedShare });
  const loophole = loopholeIn(goal);
  if (loophole) session.warn(loophole);

  const measurer = new Measurer(domain, session);
  await session.load([...options.models, ...(options.proposer === undefined ? [] : [options.proposer])]);
  const proposer = options.proposer === undefined ? undefined : session.model(nameOf(options.proposer));
  if (proposer && !readsPrompt(proposer))
    throw new InputError(
      settingName('--proposer'),
      `${proposer.name} replays recorded samples`,
      'Name a live model.',
    );
  await measurer.prepare(baseline ? [baseline] : []);
  const models = [...new Set([...options.models.map(nameOf), ...(teacher ? [teacher.model] : [])])].map(
    (name) => session.model(name),
  );
  const buysKeys = split.search.some((row) => needsBuying(domain, row));
  const isPaid = buysKeys || models.some(readsPrompt);
  const measured = new Set(isPaid ? [] : split.search);
  const reserved = new Set(split.training.filter((row) => !measured.has(row)));
  const scorable = unseen(split.search).filter((row) => !reserved.has(row));
  if (scorable.length < FEWEST_SEARCH_ROWS) {
    throw new InputError(
      domain.name,
      `only ${plural(scorable.length, 'unsealed row')} can score a search`,
      baseline?.student
        ? "The baseline's student has learned from the others. Add new rows, or leave the baseline out."
        : 'Add rows, or seal a smaller share.',
    );
  }
  const ampleRows = Math.max(ampleRowsFor(goal, scorable, domain), isPaid ? 0 : AMPLE_FREE_ROWS);
  const scoring = shuffled(seededRandom('race', session.seed), scorable.slice(0, ampleRows));
  if (baseline && goal.within !== undefined) measurer.pairWith(baseline, [...scoring, ...sealed]);
  const training = apartFrom(scoring, [...reserved, ...scorable.slice(ampleRows)]);
  const inUse = new Set([...scoring, ...training]);
  const groups = new Set(scoring.map(({ group }) => group));
  const siblings = split.sides.unsealed.filter(
    (row) => row.group && groups.has(row.group) && !inUse.has(row),
  );
  const learned = { examples: examplesFrom(domain, training), lessons };
  return {
    measurer,
    goal,
    models,
    baseline,
    proposer,
    student: options.student !== false && !options.chain,
    embedder: options.embedder === undefined ? undefined : await session.embedder(options.embedder),
    buysKeys,
    maxCalls,
    ampleRows,
    scoring,
    training,
    siblings,
    picked: split.picked,
    sealed,
    sealedCount: sealed.length,
    sealedShare: split.sealedShare,
    chain: options.chain,
    learned,
  };
}
