/** P(Z ≤ z) for a standard normal Z, by its Taylor series. */
export function normalCdf(z: number): number {
  if (!(Math.abs(z) < 8)) return z > 0 ? 1 : 0;
  let total = 0;
  for (let term = z, odd = 3; total + term !== total; odd += 2) {
    total += term;
    term *= (z * z) / odd;
  }
  return Math.min(1, Math.max(0, 0.5 + (total * Math.exp((-z * z) / 2)) / Math.sqrt(2 * Math.PI)));
}

export function normalQuantile(share: number): number {
  let [low, high] = [-8, 8];
  while (high - low > 1e-9) {
    const middle = (low + high) / 2;
    if (normalCdf(middle) < share) low = middle;
    else high = middle;
  }
  return high;
}
