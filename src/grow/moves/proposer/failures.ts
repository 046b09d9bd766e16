import { isFault } from '../../../measure/grader.ts';
import { inputOf } from '../../../measure/sample.ts';
import { sourcesOf } from '../../../measure/split.ts';
import type { Trace } from '../../../measure/traces.ts';
import { lacksLessons } from '../../../operations/inputs.ts';
import { untaughtBy } from '../../../protocol/artefacts.ts';
import { actionsOf, type Protocol } from '../../../protocol/types.ts';
import type { StudyView } from '../../study.ts';
import { MOST_TRAINING_ROWS } from './limits.ts';

const FAILURES_SHOWN = 4;
const BATCH = 8;

export interface Failures {
  /** Every training row that was run. */
  traces: Trace[];
  /** The failures to show. */
  failures: Trace[];
}

/**
 * Runs a protocol on training rows until it has failed on enough of them, within a bound. Each `turn` shows the
 * next few failures, or starts again at the first. A row never has itself among its examples or lessons,
 * where it would find its own answer.
 */
export async function findFailures(study: StudyView, protocol: Protocol, turn: number): Promise<Failures> {
  const { measurer } = study;
  const pool = protocol.examples.length;
  const retrieves = pool > 1 && actionsOf(protocol).some(({ examples }) => examples?.pick === 'nearest');
  const fixed = { examples: retrieves ? [] : protocol.examples, lessons: [] };
  const shown = new Set(sourcesOf([fixed]));
  const rows = study.plan.training.filter((row) => !shown.has(inputOf(row))).slice(0, MOST_TRAINING_ROWS);
  // A batch is held out of what the protocol retrieves from, and must leave most of that.
  const learned = protocol.lessons.filter(({ input, sources }) => input || sources).length;
  const size = Math.min(
    BATCH,
    ...[retrieves ? pool : 0, learned].filter(Boolean).map((count) => Math.ceil(count / BATCH)),
  );
  const traces: Trace[] = [];
  const failed: Trace[] = [];
  for (let from = 0; from < rows.length && failed.length < (turn + 1) * FAILURES_SHOWN; from += size) {
    const batch = rows.slice(from, from + size);
    const rest = {
      ...protocol,
      ...untaughtBy(new Set(batch.flatMap((row) => [row.task.key, inputOf(row)])), protocol),
    };
    if (lacksLessons(rest)) continue;
    const options = { activity: 'Looking for failures on training rows', trace: true };
    const scored = await measurer.measure(rest, batch, options);
    const graded = await measurer.traces(scored.filter(({ grade }) => !isFault(grade)));
    traces.push(...graded);
    failed.push(...graded.filter(({ outcome }) => outcome !== 'correct'));
  }
  const first = (turn * FAILURES_SHOWN) % (failed.length || 1);
  return { traces, failures: [...failed.slice(first), ...failed.slice(0, first)].slice(0, FAILURES_SHOWN) };
}
