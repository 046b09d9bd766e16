import { formatCount, formatPercent, plural } from '../../core/format.ts';
import { inTeacherAnswers, noTotals, teacherCostIn, totalOf } from '../../store/history.ts';
import type { Watched } from '../../store/served.ts';
import { isWorthTesting, keysUntilSearch } from './schedule.ts';
import { switchTo, tell } from './state.ts';
import type { JobResult } from './trainer.ts';
import { addVersion } from './versions.ts';

/** A process that is killed leaves its job to another after this long. */
const LEASE_MS = 15_000;

/** Takes the lease if a job is due and nobody holds it, or renews it if `holder` does. */
export function takeLease({ progress }: Watched, holder: string, mayBegin: boolean): void {
  const { lease, test } = progress;
  const left = (lease?.until ?? 0) - Date.now();
  const isDue = test ? test.drawn >= test.rows : progress.keys >= progress.searchAt;
  const takes = lease?.holder === holder ? left < (2 * LEASE_MS) / 3 : mayBegin && isDue && left <= 0;
  if (takes) progress.lease = { holder, until: Date.now() + LEASE_MS };
}

/** What a request has lately cost, in answers of the teacher. */
function incumbentCost({ serving, progress: { recent }, history }: Watched): number {
  const teacher = teacherCostIn(totalOf(history.periods));
  if (serving === null || !teacher || recent.requests === 0) return 1;
  return inTeacherAnswers(recent.answering, teacher) / recent.requests;
}

/** Ends a round that brought no new version. After an alarm, the older keys may be what stood in its way. */
function giveUp(state: Watched, why: string): void {
  const { progress, hasAlarm } = state;
  const wait = plural(progress.searchAt - progress.keys, 'more key');
  tell(state, 'note', `${why} The next search waits for ${wait}.`);
  Object.assign(progress, {
    test: null,
    recent: noTotals(),
    ...(hasAlarm && { forgetBefore: progress.since }),
  });
}

/** Acts on the result of the job that `holder` ran, unless an alarm or another process has overtaken it. */
export function conclude(state: Watched, holder: string, result: JobResult, maxRows: number): void {
  const { progress } = state;
  if (progress.lease?.holder !== holder) return;
  progress.lease = null;
  progress.searchAt = progress.keys + keysUntilSearch(state.target ?? 0, result.learnedFrom, maxRows);
  const incumbent = incumbentCost(state);
  const job = progress.test ? `Test ${progress.test.number}` : 'A search';
  if ('failure' in result) giveUp(state, `${job} gave no new version. ${result.failure}`);
  else if ('version' in result) {
    if (result.cost >= incumbent) giveUp(state, `${job} passed nothing cheaper than what answers now.`);
    else {
      const version = addVersion(state, result.version);
      const local = `In its test it answered ${formatPercent(version.localShare ?? 0)} of requests locally.`;
      switchTo(state, version);
      tell(state, 'promotion', `Version ${version.number} now answers. ${local} ${version.statement}`);
    }
  } else {
    const { test, cost: candidate } = result;
    if (!isWorthTesting({ incumbent, candidate }, test.rows, totalOf(state.history.periods).requests))
      giveUp(state, `${job} found nothing that would repay its test.`);
    else {
      progress.test = { ...test, number: ++progress.tests, drawn: 0 };
      const basis = `A search on ${plural(test.learnedFrom, 'key')} found a cheaper protocol.`;
      tell(
        state,
        'note',
        `${basis} Test ${progress.tests} takes the next ${formatCount(test.rows)} requests.`,
      );
    }
  }
}
