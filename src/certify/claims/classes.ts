import { formatGoal } from '../../core/format.ts';
import { settingName } from '../../core/settings.ts';
import { type Grading, passingWords } from '../../domain/graders.ts';
import { isFault, type RowResult } from '../../measure/grader.ts';
import type { FullGoal } from '../../session/options.ts';
import { type Claim, HIT, MISS, NO_TRIAL, shareClaim } from './claim.ts';

const belongsTo = (label: string, { labels }: RowResult) => labels?.key?.includes(label) === true;
const gives = (label: string, { labels }: RowResult) => labels?.given?.includes(label) === true;

/** Of the rows whose key has a label, the share whose answer has it. No answer is a miss. */
export function recall({ recall: floors = {}, confidence }: FullGoal): Claim[] {
  return Object.entries(floors).map(([label, floor]) =>
    shareClaim(floor, confidence, {
      name: `recall of ${label}`,
      label,
      askedAs: `${settingName('--recall')} ${label}=${floor}`,
      describe: (unit = 'tasks') =>
        `finds at least ${formatGoal(floor)} of the ${unit} that are ${JSON.stringify(label)}`,
      count: (row) => (!belongsTo(label, row) ? NO_TRIAL : gives(label, row) ? HIT : MISS),
    }),
  );
}

/** Of the rows whose answer has a label, the share whose key has it. A fault might have been a false alarm. */
export function precision({ precision: floors = {}, confidence, agreesWith }: FullGoal & Grading): Claim[] {
  return Object.entries(floors).map(([label, floor]) =>
    shareClaim(floor, confidence, {
      name: `precision of ${label}`,
      label,
      askedAs: `${settingName('--precision')} ${label}=${floor}`,
      describe: () =>
        `${passingWords({ agreesWith })} at least ${formatGoal(floor)} of the times that it says ${JSON.stringify(label)}`,
      count(row) {
        if (belongsTo(label, row)) return gives(label, row) ? HIT : NO_TRIAL;
        return gives(label, row) || isFault(row.grade) ? MISS : NO_TRIAL;
      },
    }),
  );
}
