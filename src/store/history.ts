import { addCost, type Cost, NO_COST, scaleCost } from '../core/cost.ts';

const MOST_PERIODS = 64;
const FIRST_PERIOD_MS = 1000;
const BINS_PER_DOUBLING = 4;
const SHORTEST_MS = 0.05;

/** What a served protocol did in some span of time. It holds no text. */
export interface Totals {
  requests: number;
  /** Answered with no call to a language model. */
  local: number;
  audits: number;
  disagreements: number;
  /** What the answers cost. */
  answering: Cost;
  /** What audits, tests and training cost. */
  overhead: Cost;
  /** What the teacher's answers to a random sample of requests cost, and so what it would cost alone. */
  teacher: Cost;
  /** How many requests took each time, by `binOf` it. */
  latency: Record<string, number>;
}

/** A server's whole life in a few periods of equal length. Periods without requests are left out. */
export interface History {
  periodMs: number;
  periods: { start: number; totals: Totals }[];
}

export const noHistory = (): History => ({ periodMs: FIRST_PERIOD_MS, periods: [] });

export function noTotals(): Totals {
  const costs = { answering: NO_COST, overhead: NO_COST, teacher: NO_COST };
  return { requests: 0, local: 0, audits: 0, disagreements: 0, ...costs, latency: {} };
}

export function addTotals(a: Totals, b: Totals): Totals {
  const latency = { ...a.latency };
  for (const [bin, count] of Object.entries(b.latency)) latency[bin] = (latency[bin] ?? 0) + count;
  return {
    requests: a.requests + b.requests,
    local: a.local + b.local,
    audits: a.audits + b.audits,
    disagreements: a.disagreements + b.disagreements,
    answering: addCost(a.answering, b.answering),
    overhead: addCost(a.overhead, b.overhead),
    teacher: addCost(a.teacher, b.teacher),
    latency,
  };
}

export const totalOf = (periods: History['periods']): Totals =>
  periods.map(({ totals }) => totals).reduce(addTotals, noTotals());

export const binOf = (ms: number) => Math.round(BINS_PER_DOUBLING * Math.log2(Math.max(ms, SHORTEST_MS)));

/** The milliseconds within which this share of requests ended, to about a tenth. */
export function latencyAt({ latency, requests }: Totals, share: number): number {
  let seen = 0;
  const bins = Object.keys(latency).map(Number);
  const reached = bins
    .sort((a, b) => a - b)
    .find((bin) => {
      seen += latency[bin] ?? 0;
      return seen >= share * requests;
    });
  return reached === undefined ? 0 : 2 ** (reached / BINS_PER_DOUBLING);
}

/** Adds what happened at a time. Periods double in length whenever there would be too many. */
export function extended(history: History, at: number, totals: Totals): History {
  const all = [...history.periods, { start: at, totals }].sort((a, b) => a.start - b.start);
  const span = (all.at(-1)?.start ?? at) - (all[0]?.start ?? at);
  let { periodMs } = history;
  while (span > periodMs * (MOST_PERIODS - 1)) periodMs *= 2;
  const merged = new Map<number, Totals>();
  for (const period of all) {
    const start = period.start - (period.start % periodMs);
    const earlier = merged.get(start);
    merged.set(start, earlier ? addTotals(earlier, period.totals) : period.totals);
  }
  return { periodMs, periods: [...merged].map(([start, sum]) => ({ start, totals: sum })) };
}

/** What one answer of the teacher costs, once it has given some. */
export const teacherCostIn = ({ teacher }: Totals): Cost | undefined =>
  teacher.calls > 0 ? scaleCost(teacher, 1 / teacher.calls) : undefined;

/** A cost in answers of the teacher: by dollars where both are known, or else by tokens. */
export function inTeacherAnswers(cost: Cost, teacher: Cost): number {
  if (cost.usd !== null && teacher.usd) return cost.usd / teacher.usd;
  return teacher.tokens > 0 ? cost.tokens / teacher.tokens : cost.calls;
}
