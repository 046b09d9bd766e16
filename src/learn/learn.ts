import { mapConcurrently } from '../core/async.ts';
import type { Cost } from '../core/cost.ts';
import { InputError, ProviderError, type Stop, StoppedError, stopOf, VerifierError } from '../core/errors.ts';
import { assertWritable } from '../core/files.ts';
import { plural } from '../core/format.ts';
import { seededRandom, shuffled } from '../core/random.ts';
import { setting, settingName } from '../core/settings.ts';
import { domainFrom } from '../domain/load.ts';
import type { Domain } from '../domain/types.ts';
import { type Changes, frozen, type Library, teach } from '../experience/library.ts';
import { LibraryFile } from '../experience/library-file.ts';
import { Measurer } from '../measure/measurer.ts';
import { sampleWarnings } from '../measure/sample-warnings.ts';
import { type Row, splitDomain } from '../measure/split.ts';
import { checkOptions } from '../session/check-options.ts';
import type { LearnOptions } from '../session/options.ts';
import { type Evidence, inSession, nameOf, type Session } from '../session/session.ts';
import { markSearched } from '../store/looks.ts';
import { createPipeline } from './pipeline.ts';
import { type Attempt, isRight, type Learner, learningStages } from './stages.ts';

const DEFAULT_CAPACITY = 1000;
const DEFAULT_LESSON_TOKENS = 200;

export interface LearnResult {
  /** `stopped` by a budget or an outage. The same call resumes. */
  status: 'done' | 'stopped';
  /** Why it stopped. */
  stop?: Stop;
  library: string;
  /** Rows learned from by this call, by earlier ones, and not yet. */
  rows: { learned: number; earlier: number; left: number };
  /** How many of this call's rows were right, each answered before it taught anything. */
  correct: { withLessons: number; without: number };
  /** The teacher, where `correct` counts the rows that agree with it. */
  agreesWith?: string;
  /** What the library holds now, and what this call did to it. */
  lessons: Changes & { golden: number; warning: number };
  spent: Cost;
  evidence: Evidence;
  warnings: string[];
}

type Tally = Changes & LearnResult['correct'] & { learned: number; faults: Error[] };

/**
 * The rows of a batch see the same library, so concurrency changes nothing. Batches grow as each new lesson
 * matters less, and depend on the file alone, so that a resumed run cuts the same ones.
 */
const batchSizeFor = ({ rows }: Library) => Math.min(32, Math.max(4, Math.floor(rows.size / 4)));

async function trainingRows(session: Session, domain: Domain, options: LearnOptions): Promise<Row[]> {
  const split = await splitDomain(domain, options);
  session.warn(...sampleWarnings(domain, split));
  if (split.training.length === 0) {
    throw new InputError(
      domain.name,
      'no row is set aside for training',
      `Add rows, or lower ${setting('--sealed')}.`,
    );
  }
  return shuffled(seededRandom('learn', session.seed), split.training).slice(0, options.rows);
}

async function learnerFor(session: Session, domain: Domain, options: LearnOptions): Promise<Learner> {
  const { model, distiller = model, constrain = false } = options;
  const lessonTokens = options.lessonTokens ?? DEFAULT_LESSON_TOKENS;
  if (constrain && !domain.answerSchema) {
    const remedy = 'Add a `one_of`, `json_schema` or `fields` rule to the domain, or leave this out.';
    throw new InputError(settingName('--constrain'), 'the domain gives no shape for answers', remedy);
  }
  const measurer = new Measurer(domain, session);
  await session.load(distiller ? [model, distiller] : [model]);
  await measurer.prepare([]);
  if (session.model(undefined).ignoresPrompt) {
    session.warn(`${nameOf(model)} ignores its prompt, so the worth of lessons cannot be measured on it.`);
  }
  const writer = distiller ? session.model(nameOf(distiller)) : undefined;
  return { measurer, lessonTokens, constrain, distiller: writer?.ignoresPrompt ? undefined : writer };
}

/** Takes rows through the pipeline. One that meets a fault teaches nothing, and is left for the next run. */
async function attemptBatch(learner: Learner, library: Library, rows: Row[], faults: Error[]) {
  const { session } = learner.measurer;
  const attempts = rows.map((row): Attempt => ({ row, retrieved: [] }));
  const pipeline = createPipeline(attempts, learningStages(learner, frozen(library.lessons)));
  markSearched(
    session.store,
    rows.map(({ task }) => task.key),
  );
  const errors = await mapConcurrently(attempts, session.concurrency, (_, index) =>
    pipeline(index, session.signal).catch((error) => {
      if (error instanceof ProviderError || error instanceof VerifierError) return error;
      throw error;
    }),
  );
  faults.push(...errors.filter((error) => error !== undefined));
  return attempts.filter(({ teaching }) => teaching);
}

async function learnRows(learner: Learner, file: LibraryFile, rows: Row[], capacity: number, tally: Tally) {
  const { session } = learner.measurer;
  let next = 0;
  // Even with no row left, this applies a lower capacity, and finds an unwritable path before anything is paid.
  tally.evicted += file.change((library) => teach(library, [], capacity)).evicted;
  while (next < rows.length) {
    session.progress('Learning', next, rows.length);
    const library = file.read();
    const batch = rows.slice(next, next + batchSizeFor(library));
    next += batch.length;
    const attempts = await attemptBatch(learner, library, batch, tally.faults);
    const teachings = attempts.flatMap(({ teaching }) => teaching ?? []);
    const changes = file.change((current) => teach(current, teachings, capacity));
    for (const kind of ['added', 'merged', 'evicted'] as const) tally[kind] += changes[kind];
    for (const arm of ['withLessons', 'without'] as const) {
      tally[arm] += attempts.filter(({ scores }) => isRight(scores?.[arm])).length;
    }
    tally.learned += attempts.length;
  }
  const [fault] = tally.faults;
  if (!fault) return;
  const problem = `${plural(tally.faults.length, 'row')} met a fault, and taught nothing. The first: ${fault.message}`;
  const reason = fault instanceof VerifierError ? 'verifier' : 'outage';
  throw new StoppedError(reason, `${problem.replace(/\.$/, '')}. Run the same command to try them again.`);
}

/**
 * Builds a library of lessons from a domain's training rows. Lessons, counts and the rows that taught them are
 * saved together after each batch, so an interrupted call resumes with none lost or doubled.
 */
export async function learn(options: LearnOptions): Promise<LearnResult> {
  const warnings = checkOptions('learn', options);
  return inSession(options, async (session) => {
    session.warn(...warnings);
    const capacity = options.maxLessons ?? DEFAULT_CAPACITY;
    const { library = 'lessons.yaml' } = options;
    if (!library)
      throw new InputError(settingName('--library'), 'no path was given', 'Give one, such as lessons.yaml.');
    const domain = await domainFrom(options.domain, {
      encoding: options.encoding,
      warn: (text) => session.warn(text),
    });
    assertWritable(library);
    const file = new LibraryFile(library, domain.fieldsOf);
    const known = file.read().rows;
    const training = await trainingRows(session, domain, options);
    const rows = training.filter(({ task }) => !known.has(task.key));
    const learner = await learnerFor(session, domain, options);

    const tally: Tally = {
      learned: 0,
      withLessons: 0,
      without: 0,
      added: 0,
      merged: 0,
      evicted: 0,
      faults: [],
    };
    const stop = await learnRows(learner, file, rows, capacity, tally).catch((error) => {
      if (error instanceof StoppedError && error.reason !== 'storage') return error;
      throw error;
    });
    const { learned, withLessons, without, added, merged, evicted } = tally;
    const { lessons } = file.read();
    const golden = lessons.filter(({ zone }) => zone === 'golden').length;
    return {
      ...(stop ? { status: 'stopped', stop: stopOf(stop) } : { status: 'done' }),
      library,
      rows: { learned, earlier: training.length - rows.length, left: rows.length - learned },
      correct: { withLessons, without },
      lessons: { golden, warning: lessons.length - golden, added, merged, evicted },
      spent: session.spent,
      ...(domain.teacher && { agreesWith: domain.teacher.model }),
      evidence: session.evidence,
      warnings: [...session.warnings],
    };
  });
}
