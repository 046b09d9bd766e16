import { voteOf } from '../build.ts';
import { type Move, noCalls } from '../move.ts';

const VOTES = [
  { ahead: 2, max: 3 },
  { ahead: 2, max: 5 },
  { ahead: 3, max: 7 },
];

/** Votes held field by field, for answers that are JSON objects. */
export const fieldVotes: Move = {
  name: 'votes by field',
  mostCalls: noCalls,
  async *propose({ view, learned, findings: { arms, replays } }) {
    if (!view.hasFields) return;
    const proposals = arms.flatMap(({ single, voter, uses }) =>
      VOTES.filter(({ max }) => max <= uses).map((vote) => ({
        protocol: voteOf(learned, voter, { ...vote, by: 'field' }),
        edit: `vote of up to ${vote.max} on each field`,
        parent: single,
        fitted: 1,
      })),
    );
    yield { proposals, activity: 'Replaying votes by field', replays };
  },
};
