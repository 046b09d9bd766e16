import { pairedDifference } from '../../stats/summary.ts';

/**
 * The best of many fitted rules is partly the luckiest, and a rule can be lucky only on rows where it departs from
 * the plain one. So its luck is taken to be this share of their paired standard error.
 */
const LUCK = 0.5;
/**
 * The paired standard errors that each doubling of price must buy. It is under one because more draws are known to
 * help: a full test would refuse most real gains on a hundred rows.
 */
const GAIN_PER_DOUBLING = 1 / 3;

export interface Measured {
  price: number;
  quality: number;
  /** How each row bears on its accuracy. Only the spread of these is read. */
  byRow: readonly number[];
}

/** The accuracy that a fitted rule may have gained over a plain one by chance. */
export function luckOver(plain: Measured['byRow'], fitted: Measured['byRow']): number {
  return LUCK * pairedDifference(fitted, plain).standardError;
}

/** Whether the gain over a cheaper rule stands out from noise. The dearer the step, the clearer it must be. */
export function earnsItsPrice(dearer: Measured, cheaper: Measured): boolean {
  const doublings = cheaper.price > 0 ? Math.log2(dearer.price / cheaper.price) : 1;
  const { standardError } = pairedDifference(dearer.byRow, cheaper.byRow);
  return dearer.quality - cheaper.quality > GAIN_PER_DOUBLING * doublings * standardError;
}
