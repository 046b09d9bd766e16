import type { Candidate } from '../../grow/candidate.ts';
import { economicsOf } from '../../grow/diagnosis.ts';
import { searchFigures } from '../../grow/result.ts';
import type { Study } from '../../grow/study.ts';
import { mean, stepEffect } from '../../stats/summary.ts';
import type { ProtocolCandidate } from './candidate.ts';

type Measured = Pick<ProtocolCandidate, 'metrics' | 'tokenEconomics' | 'oracle'>;

/**
 * A raced candidate's figures as the scorer takes them, from the draws that the race stored. "Before" is the
 * starting protocol on the same rows, so that every candidate's gain is counted from the same place.
 */
export async function measuredFigures(
  study: Study,
  candidate: Candidate,
  start: Candidate,
): Promise<Measured> {
  const { measurer } = study;
  const rows = study.rows.slice(0, candidate.scores.length);
  const traces = await measurer.traces(
    await measurer.measure(candidate.protocol, rows, { activity: 'Tracing', trace: true }),
  );
  const rightOn = ({ scores }: Candidate) => scores.slice(0, rows.length).map(({ correct }) => correct > 0.5);
  const { p0, p1, c, gamma } = stepEffect(rightOn(start), rightOn(candidate));
  const { validRate, avgVotes } = economicsOf([], traces);
  const { tokens, usd } = searchFigures(candidate).perTask;
  const outputTokens = mean(
    traces.map(({ steps }) => steps.reduce((total, step) => total + (step.tokens ?? 0), 0)),
  );
  return {
    metrics: { p0, p1, c, gamma, validRate: avgVotes > 0 ? validRate : 1, avgVotes },
    tokenEconomics: { inputTokens: tokens - outputTokens, outputTokens, costUsd: usd ?? undefined },
    oracle: {
      pOracle: mean(traces.map(({ steps }) => Number(steps.some(({ correct }) => correct)))),
      pSelected: p1,
    },
  };
}
