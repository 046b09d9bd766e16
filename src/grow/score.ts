import { addTallies, scaleTally } from '../certify/claims/claim.ts';
import type { Program } from '../engine/types.ts';
import { meanCost } from '../measure/evaluation.ts';
import { isFault, type RowResult } from '../measure/grader.ts';
import { stopFor } from '../measure/measurer.ts';
import { runRows } from '../measure/row-runner.ts';
import type { Row } from '../measure/split.ts';
import { mean } from '../stats/summary.ts';
import type { Candidate, RowScore } from './candidate.ts';
import type { Study, StudyView } from './study.ts';

/** The mean of one row's replays. */
export function scoreOf({ goal, odds, pricing }: StudyView, results: readonly RowResult[]): RowScore {
  const share = (holds: (result: RowResult) => boolean) => results.filter(holds).length / results.length;
  const cost = meanCost(results.map(({ result }) => result.cost));
  pricing.note(cost);
  return {
    correct: share(({ grade }) => grade === 'correct'),
    answered: goal.minCoverage < 1 ? share(({ grade }) => grade !== 'abstained') : 1,
    tallies: odds.claims.map(({ count }) => scaleTally(addTallies(results.map(count)), 1 / results.length)),
    cost,
    ms: mean(results.map(({ result }) => result.ms)),
    confidence: results[0]?.result.confidence,
  };
}

function noteTruncation({ measurer }: Study, { parent, action }: Candidate): void {
  if (parent || !action) return;
  measurer.session.warn(
    `Most plain replies of ${action.model} are cut off at ${action.maxTokens} tokens. If it needs room to reason, raise the domain's \`maxTokens\`.`,
  );
}

function noteFaults({ measurer }: Study, { parent, scores }: Candidate, faults: RowResult[], rows: number) {
  const [fault] = faults;
  if (!fault) return;
  // An edit may be refused for what it asks. A plain call or a baseline that never works means a broken service.
  if (faults.length === rows && !parent && scores.length === 0) throw stopFor(fault, 'every row');
  const source = fault.grade === 'verifier_error' ? 'The verifier' : 'A model call';
  measurer.session.warn(`${source} failed on some search rows, which count as not correct.`);
}

/** Scores a candidate on the first `count` unsealed rows, as far as it has not been already. */
export async function score(
  study: Study,
  candidate: Candidate,
  count: number,
  activity: string,
): Promise<void> {
  const { measurer } = study;
  const { protocol, replays } = candidate;
  const done = candidate.scores.length;
  const rows = study.allRows.slice(done, count);
  const programs: Program[] = [];
  const faults: RowResult[] = [];
  let truncated = 0;

  async function scoreRow(row: Row, index: number): Promise<RowScore> {
    const results: RowResult[] = [];
    for (const offset of replays?.orders[done + index] ?? [0]) {
      programs[offset] ??= study.compile(protocol, (model) => replays?.rotated(model, offset) ?? model);
      const result = await measurer.answer(programs[offset], row);
      results.push(result);
      if (isFault(result.grade)) {
        faults.push(result);
        break;
      }
    }
    if (results[0]?.grade === 'truncated') truncated++;
    return scoreOf(study, results);
  }

  const scores = await runRows(measurer.session, rows, scoreRow, {
    activity,
    done,
    total: Math.max(study.rows.length, done + rows.length),
  });
  noteFaults(study, candidate, faults, rows.length);
  if (done === 0 && truncated > rows.length / 2) noteTruncation(study, candidate);
  candidate.scores = [...candidate.scores, ...scores];
}
