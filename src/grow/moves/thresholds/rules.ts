import type { Classes } from '../../../domain/types.ts';

/** What a protocol knows of its first answer to a row. */
export interface Sight {
  said: readonly string[];
  confidence: number;
  /** A student's chance for each of its likeliest labels. */
  chances?: ReadonlyMap<string, number>;
}

/** Doubts an answer that lacks `label` (and so gives it), or one that has it (and so withholds it). */
export interface Rule {
  label: string;
  effect: 'give' | 'withhold';
  signal: 'chance' | 'confidence';
  threshold: number;
  /** Where an answer is one label, the one that replaces a label that is withheld. */
  instead?: string;
  /** Set if it passes the row on, and leaves the answer alone. */
  handsOver?: boolean;
}

/** No answer has this label, so a rule that would give it concerns them all. */
export const ANY_ANSWER = '';

export const concerns = ({ label, effect }: Rule, { said }: Sight): boolean =>
  said.includes(label) === (effect === 'withhold');

export const signalOf = ({ label, signal }: Rule, { confidence, chances }: Sight): number =>
  signal === 'confidence' ? confidence : (chances?.get(label) ?? 0);

/** Only a high chance speaks for a label. Every other rule acts under its threshold. */
export const actsAbove = ({ effect, signal }: Rule): boolean => effect === 'give' && signal === 'chance';

export function acts(rule: Rule, sight: Sight): boolean {
  const signal = signalOf(rule, sight);
  return concerns(rule, sight) && (actsAbove(rule) ? signal > rule.threshold : signal < rule.threshold);
}

/** The labels that are left once these rules have acted. Where only one can, the first does. */
export function labelsAfter(
  acting: readonly Rule[],
  { said }: Sight,
  { several }: Classes,
): readonly string[] {
  const [first] = acting;
  if (!first) return said;
  if (!several) return [first.instead ?? first.label];
  const changed = acting.map(({ label }) => label);
  return [
    ...said.filter((label) => !changed.includes(label)),
    ...changed.filter((label) => !said.includes(label)),
  ];
}

/** `acts`, as an expression of a protocol. */
export function conditionOf(rule: Rule): string {
  const label = JSON.stringify(rule.label);
  const signal = rule.signal === 'chance' ? `(chances[${label}] ?? 0)` : 'confidence';
  const has =
    rule.label === ANY_ANSWER ? '' : `${rule.effect === 'give' ? '!' : ''}said.includes(${label}) && `;
  return `${has}${signal} ${actsAbove(rule) ? '>' : '<'} ${rule.threshold}`;
}

/** `labelsAfter`, as an expression for the answer. */
export function answerUnder(rules: readonly Rule[], classes: Classes): string {
  const branch = (rule: Rule) =>
    classes.several
      ? `label === ${JSON.stringify(rule.label)} && ${conditionOf(rule)} ? ${rule.effect === 'give'} : `
      : `${conditionOf(rule)} ? ${JSON.stringify(classes.replyFor([rule.instead ?? rule.label]))} : `;
  const branches = rules.map(branch).join('');
  return classes.several
    ? `Object.keys(chances).filter(label => ${branches}said.includes(label))`
    : `${branches}result`;
}

/** When a rule acts, in words. */
export function describeDoubt({ label, effect, signal, threshold }: Rule): string {
  if (signal === 'chance')
    return `the chance of ${label} is ${effect === 'give' ? 'over' : 'under'} ${threshold}`;
  return `${effect === 'give' ? 'it' : `an answer of ${label}`} has a confidence under ${threshold}`;
}

export function describeRule(rule: Rule): string {
  const { label, effect, instead } = rule;
  const deed = effect === 'give' || instead ? `answer ${instead ?? label}` : `leave out ${label}`;
  return `${deed} when ${describeDoubt(rule)}`;
}
