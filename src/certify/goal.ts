import { InputError } from '../core/errors.ts';
import { excerpt, formatCount, formatGoal, plural } from '../core/format.ts';
import { setting, settingName } from '../core/settings.ts';
import { suggest } from '../core/suggest.ts';
import { populationOf } from '../domain/sampling.ts';
import type { Domain } from '../domain/types.ts';
import { DEFAULT_SEALED, type Row } from '../measure/split.ts';
import type { FullGoal } from '../session/options.ts';
import type { Claim } from './claims/claim.ts';
import { claimsOf } from './claims/index.ts';
import { wordsFor } from './population.ts';

/** The same floors under the labels as the domain spells them, in a fixed order. */
function byLabel(flag: string, floors: Record<string, number> | undefined, { name, classes }: Domain) {
  if (floors === undefined) return undefined;
  const spelt = new Map<string, number>();
  for (const [typed, floor] of Object.entries(floors)) {
    const place = `${settingName(flag)} ${excerpt(typed)}`;
    if (!classes) {
      const remedy = 'List the labels in a `one_of` rule, or leave this claim out.';
      throw new InputError(place, `the answers of ${name} are not labels`, remedy);
    }
    const label = classes.labelOf(typed);
    if (label === undefined)
      throw new InputError(place, `${name} has no such label`, suggest(typed, classes.labels ?? []));
    if (spelt.has(label)) throw new InputError(place, 'this label was given twice', 'Give it once.');
    spelt.set(label, floor);
  }
  return Object.fromEntries([...spelt].sort(([a], [b]) => (a < b ? -1 : 1)));
}

/** A goal with its labels as this domain spells them. Refuses one that the domain does not have. */
export function goalIn(domain: Domain, goal: FullGoal): FullGoal {
  return {
    ...goal,
    ...(goal.recall && { recall: byLabel('--recall', goal.recall, domain) }),
    ...(goal.precision && { precision: byLabel('--precision', goal.precision, domain) }),
  };
}

/** A search finds the cheapest way to meet its claims, which is a useless one if they leave it open. */
export function loopholeIn({ target, within, recall, precision }: FullGoal): string | undefined {
  if (target > 0 || within !== undefined || (recall && precision)) return undefined;
  const [loophole, flag] = recall
    ? ['Recall alone is met by giving that label to every row.', '--precision']
    : precision
      ? ['Precision alone is met by seldom giving that label.', '--recall']
      : ['Latency alone is met by a quick wrong answer.', '--within'];
  return `${loophole} To rule that out, add ${setting('--target')} or ${setting(flag)}.`;
}

/** How many of these rows could count towards a claim. */
export function rowsFor({ label }: Claim, rows: readonly Row[], domain: Domain): number {
  if (label === undefined) return rows.length;
  const { teacher, classes } = domain;
  const mayHaveLabel = ({ instance }: Row) => {
    if (!teacher) return domain.keyLabelsOf(instance)?.includes(label);
    // A teacher's key is not known until it is logged or bought.
    const logged = teacher.loggedReply(instance);
    return logged === undefined || classes?.labelsOf(domain.read(logged))?.includes(label);
  };
  return rows.filter(mayHaveLabel).length;
}

interface Tested {
  domain: Domain;
  rows: readonly Row[];
  /** The part of all rows that these are. */
  share: number;
  side?: 'sealed' | 'search' | 'all';
}

/** Refuses a goal that even a perfect score could not certify. It names the claim that is furthest out of reach. */
export function requireEnoughRows(goal: FullGoal, { domain, rows, share, side = 'sealed' }: Tested): void {
  const { trial } = wordsFor(populationOf(domain.sampling));
  const noun = side === 'all' ? trial : `${side} ${trial}`;
  const [short] = claimsOf(goal)
    .map((claim) => ({ claim, needed: claim.rowsNeeded(), tested: rowsFor(claim, rows, domain) }))
    .filter(({ needed, tested }) => tested < needed)
    .toReversed()
    .sort((a, b) => a.tested / a.needed - b.tested / b.needed || b.needed - a.needed);
  if (!short) return;
  const { claim, needed, tested } = short;
  const { label } = claim;
  if (label !== undefined && tested === 0 && !domain.classes?.labels) {
    const known = new Set(rows.flatMap(({ instance }) => domain.keyLabelsOf(instance) ?? []));
    throw new InputError(claim.askedAs, `no ${noun} has this label`, suggest(label, [...known].sort()));
  }
  const ofClass = label === undefined ? '' : ` of the class ${JSON.stringify(excerpt(label))}`;
  const total = formatCount(Math.ceil(needed / share));
  const distinct = trial === 'row' && domain.sampling.repeats === 'distinct' ? 'distinct ' : '';
  const sealsFew = domain.teacher !== undefined && side === 'sealed' && share < DEFAULT_SEALED;
  const more = sealsFew ? `Raise ${setting('--sealed')}` : `Add ${trial}s`;
  const inAll =
    share < 1 && !sealsFew ? `, so about ${total} ${ofClass ? 'such ' : distinct}${trial}s in all` : '';
  const score = claim.name === 'within' ? 'matching the baseline' : 'a perfect score';
  const ease = claim.name === 'accuracy' || claim.name === 'coverage' ? 'lower the target' : 'claim less';
  throw new InputError(
    claim.askedAs,
    `even ${score} on ${plural(tested, noun)}${ofClass} cannot certify it with ${formatGoal(goal.confidence)} confidence`,
    `It needs at least ${needed} ${noun}s${ofClass}${inAll}, and more if any answer is wrong. ${more}, or ${ease}.`,
  );
}
