import { binomialPmf, instancesNeeded } from './binomial.ts';

/** How many rates of disagreement are tried, in search of the one least favourable to the test. */
const GRID = 300;
/** Past this many rows, the number needed is given as for an unpaired test, which is a little lower. */
const MOST_CHECKED = 2000;

/** Of `n` rows that two protocols both answered, those that only the first got right, and only the second. */
export interface Pairs {
  wins: number;
  losses: number;
  n: number;
}

/** The variance of one row's difference, at the likeliest rates under which the first is exactly `deficit` worse. */
export function varianceAtDeficit({ wins, losses, n }: Pairs, deficit: number): number {
  const spread = deficit * (1 - deficit);
  const h = wins + losses - deficit * (2 * n + wins - losses);
  const winRate = (h + Math.sqrt(h * h + 8 * n * wins * spread)) / (4 * n || 1);
  return 2 * winRate + spread;
}

/** Tango's score statistic. */
function scoreOf(pairs: Pairs, deficit: number): number {
  const { wins, losses, n } = pairs;
  return (wins - losses + n * deficit) / Math.sqrt(n * varianceAtDeficit(pairs, deficit));
}

/** For each number of disagreements, the fewest wins among them that score as high as `pairs`. It never falls. */
function fewestWins(pairs: Pairs, deficit: number): number[] {
  const { n } = pairs;
  const least = scoreOf(pairs, deficit) - 1e-9;
  let wins = 0;
  return Array.from({ length: n + 1 }, (_, differing) => {
    while (wins <= differing && scoreOf({ wins, losses: differing - wins, n }, deficit) < least) wins++;
    return wins;
  });
}

/** The chance of at least the `fewest` wins. Each tail follows from the one before, so this takes one pass. */
function chanceOfScore(fewest: readonly number[], winRate: number, lossRate: number): number {
  const [n, differRate] = [fewest.length - 1, Math.min(1, winRate + lossRate)];
  const winShare = winRate / differRate;
  let [total, tail, wins] = [0, 1, 0];
  for (const [differing, needed] of fewest.entries()) {
    for (; wins < needed; wins++) tail -= binomialPmf(wins, differing, winShare);
    total += binomialPmf(differing, n, differRate) * tail;
    tail += winShare * binomialPmf(wins - 1, differing, winShare);
  }
  return total;
}

/**
 * The p-value of "the first is less than `deficit` worse than the second". It is exact and unconditional: the
 * largest chance of so high a score, over every rate at which two protocols just that far apart could disagree.
 */
export function pValueWithin(deficit: number, pairs: Pairs): number {
  if (pairs.n === 0) return 1;
  const fewest = fewestWins(pairs, deficit);
  let largest = 0;
  for (let step = 0; step <= GRID; step++) {
    // The chance changes fastest at the two ends, where these steps are finest.
    const winRate = ((1 - deficit) / 2) * Math.sin((Math.PI / 2) * (step / GRID)) ** 2;
    largest = Math.max(largest, chanceOfScore(fewest, winRate, winRate + deficit));
  }
  return Math.min(1, largest);
}

/** About the fewest rows on which a protocol passes if it does just as the other does on each. */
export function pairsNeeded(deficit: number, confidence: number): number {
  let n = instancesNeeded(1 - deficit, confidence);
  while (n < MOST_CHECKED && pValueWithin(deficit, { wins: 0, losses: 0, n }) > 1 - confidence)
    n = Math.ceil(n * 1.04);
  return n;
}
