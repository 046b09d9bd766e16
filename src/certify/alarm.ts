import type { Claim } from './claims/claim.ts';

/** While every claim holds, the chance of an alarm in any `AUDITS_PER_RISK` audits is at most this. */
export const FALSE_ALARM_RISK = 0.05;
export const AUDITS_PER_RISK = 10_000;
/** The factors by which the odds of a miss may have passed a claim's limit: barely, twice, and by far. */
const WORSENINGS = [1.3, 2.1, 8];

/** By claim, the evidence for each of the `WORSENINGS`. */
export type Suspicion = Record<string, number[]>;
/** By claim, whether one audited request was a hit. A claim for which it was no trial is absent. */
export type Finding = Record<string, boolean>;

/**
 * Adds one audit to the suspicion, and returns a claim that no longer holds, if there is one. This is the
 * Shiryaev–Roberts detector. While a claim holds, each audit adds at most 1 / `AUDITS_PER_RISK` to the expected
 * evidence, so Ville's inequality bounds the chance that it ever reaches the threshold. Claims share the risk.
 */
export function noteAudit<Watched extends Pick<Claim, 'name' | 'floor'>>(
  suspicion: Suspicion,
  claims: readonly Watched[],
  finding: Finding,
): Watched | undefined {
  return claims.find(({ name, floor }) => {
    const isHit = finding[name];
    if (isHit === undefined) return false;
    const evidence = WORSENINGS.map((odds, at) => {
      const likelihoodRatio = (isHit ? 1 : odds) / (floor + odds * (1 - floor));
      return ((suspicion[name]?.[at] ?? 0) + 1 / AUDITS_PER_RISK) * likelihoodRatio;
    });
    suspicion[name] = evidence;
    const mean = evidence.reduce((total, each) => total + each) / evidence.length;
    return mean >= claims.length / FALSE_ALARM_RISK;
  });
}
