import type { Move } from '../move.ts';
import type { SearchPlan } from '../plan.ts';
import { baseline } from './baseline.ts';
import { cachedExamples } from './cached-examples.ts';
import { chainVotes } from './chain-votes.ts';
import { deepVotes } from './deep-votes.ts';
import { fieldVotes } from './field-votes.ts';
import { judges } from './judges.ts';
import { pilot } from './pilot.ts';
import { policies } from './policies/fit.ts';
import { prompts } from './prompts.ts';
import { instructions } from './proposer/instructions.ts';
import { trees } from './proposer/trees.ts';
import { reasoning } from './reasoning.ts';
import { repairs } from './repairs.ts';
import { routes } from './routes.ts';
import { singleCalls } from './single-calls.ts';
import { student } from './students/fit.ts';
import { firstHandovers, laterHandovers } from './students/handovers.ts';
import { teacher } from './teacher.ts';
import { classThresholds, studentThresholds } from './thresholds/moves.ts';

/**
 * The whole search, in order. What is free comes first, since it may make the rest needless. Prompts come before
 * structure, which is then replayed on their draws.
 */
export function movesFor({ chain }: SearchPlan): Move[] {
  return [
    teacher,
    student,
    studentThresholds,
    singleCalls,
    firstHandovers,
    reasoning,
    prompts,
    cachedExamples,
    instructions,
    pilot,
    baseline,
    ...(chain
      ? [chainVotes]
      : [policies, deepVotes, fieldVotes, repairs, judges, routes, trees, classThresholds, laterHandovers]),
  ];
}
