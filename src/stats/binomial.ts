const logFactorials = [0];

function logFactorial(n: number): number {
  for (let k = logFactorials.length; k <= n; k++)
    logFactorials.push((logFactorials[k - 1] ?? 0) + Math.log(k));
  return logFactorials[n] ?? 0;
}

const logChoose = (n: number, k: number) => logFactorial(n) - logFactorial(k) - logFactorial(n - k);

/** P(X = k) for X ~ Binomial(n, p). */
export function binomialPmf(k: number, n: number, p: number): number {
  if (k < 0 || k > n) return 0;
  if (p <= 0 || p >= 1) return Number(k === (p <= 0 ? 0 : n));
  return Math.exp(logChoose(n, k) + k * Math.log(p) + (n - k) * Math.log1p(-p));
}

/** P(X ≤ k) for X ~ Binomial(n, p). */
export function binomialCdf(k: number, n: number, p: number): number {
  if (k < 0) return 0;
  if (k >= n || p <= 0) return 1;
  if (p >= 1) return 0;
  const [logP, logQ] = [Math.log(p), Math.log1p(-p)];
  let sum = 0;
  for (let i = 0; i <= k; i++) sum += Math.exp(logChoose(n, i) + i * logP + (n - i) * logQ);
  return Math.min(1, sum);
}

/** The p-value of "the true rate is above `target`", given `successes` in `n` trials. */
export function pValueAbove(target: number, successes: number, n: number): number {
  return binomialCdf(n - successes, n, 1 - target);
}

/** The one-sided Clopper–Pearson lower bound. */
export function lowerBound(successes: number, n: number, confidence: number): number {
  if (successes <= 0) return 0;
  let [low, high] = [0, 1];
  for (let step = 0; step < 50; step++) {
    const middle = (low + high) / 2;
    if (pValueAbove(middle, successes, n) <= 1 - confidence) low = middle;
    else high = middle;
  }
  return low;
}

function upperBound(successes: number, n: number, confidence: number): number {
  return 1 - lowerBound(n - successes, n, confidence);
}

/** The two-sided Clopper–Pearson interval at 95%. */
export function interval(successes: number, n: number): [low: number, high: number] {
  return [lowerBound(successes, n, 0.975), upperBound(successes, n, 0.975)];
}

/** The fewest instances on which a perfect score certifies `target`. */
export function instancesNeeded(target: number, confidence: number): number {
  if (target >= 1) return Number.POSITIVE_INFINITY;
  return Math.max(1, Math.ceil(Math.log(1 - confidence) / Math.log(target) - 1e-9));
}

/** The most errors in `n` instances that still certify `target`; -1 if even none is too many. */
export function errorsAllowed(n: number, target: number, confidence: number): number {
  let [low, high] = [-1, n];
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (binomialCdf(middle, n, 1 - target) <= 1 - confidence) low = middle;
    else high = middle;
  }
  return low;
}

/**
 * The chance of at most `allowed` errors in `n` new instances, after `errors` (perhaps fractional) were seen
 * in `seen`: the beta-binomial tail under Jeffreys' prior.
 */
export function chanceOfAtMost(allowed: number, n: number, errors: number, seen: number): number {
  const [a, b] = [errors + 0.5, seen - errors + 0.5];
  let logTerm = 0;
  for (let i = 0; i < n; i++) logTerm += Math.log((b + i) / (a + b + i));
  let sum = 0;
  for (let k = 0; k <= Math.min(allowed, n); k++) {
    sum += Math.exp(logTerm);
    logTerm += Math.log(((n - k) * (a + k)) / ((k + 1) * (b + n - k - 1)));
  }
  return Math.min(1, sum);
}
