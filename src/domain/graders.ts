import { stepsOf } from './answer/reader.ts';
import type { AnswerShape } from './answer/shape.ts';
import { type RuleSpec, rulesOf, type ValidSpec } from './spec.ts';
import type { Teacher } from './types.ts';

const FIRST_VERSION = 1;

/**
 * The graders that have changed since the first release: the search for JSON, a step of `normalize`, or a type of
 * rule. Raise a version when some reply would get another verdict. Certificates then ask to be renewed.
 */
const VERSIONS: Record<string, number> = {
  json: 2,
  'normalize text': 2,
  'normalize number': 2,
  'normalize set': 2,
  'normalize json': 2,
  'normalize python': 2,
  'normalize math': 2,
  'rule equals': 2,
  'rule number': 2,
  'rule fields': 2,
};

const typesIn = (rule: RuleSpec): string[] => [
  rule.type,
  ...(rule.type === 'array_entry' ? rule.rules.flatMap(typesIn) : []),
];

export function gradersOf(spec: ValidSpec, shape: AnswerShape): Record<string, number> {
  // Where no rule compares, `normalize` only counts votes.
  const compares = [...shape.slots.values()].some((slot) => slot.compared || slot.deep);
  const steps = compares ? stepsOf(spec.normalize, shape).filter((step) => typeof step === 'string') : [];
  const names = [
    ...(shape.kind === 'json' ? ['json'] : []),
    ...steps.map((step) => `normalize ${step}`),
    ...rulesOf(spec)
      .flatMap(typesIn)
      .map((type) => `rule ${type}`),
  ];
  return Object.fromEntries(names.sort().map((name) => [name, VERSIONS[name] ?? FIRST_VERSION]));
}

/** The graders in use whose versions are not those recorded. The first release recorded none. */
export function changedGraders(
  current: Record<string, number>,
  recorded: Record<string, number> = {},
): string[] {
  return Object.keys(current).filter((name) => current[name] !== (recorded[name] ?? FIRST_VERSION));
}

/** A domain, or a result that says what its domain checked. */
export interface Grading {
  /** Set if all the domain's rules are of form, so that no key was checked. */
  checksOnlyForm?: boolean;
  /** The teacher, if its answers were the keys. Every accuracy is then agreement with it. */
  agreesWith?: string;
}

/** What a result records of its domain. */
export function gradingOf({
  checksOnlyForm,
  teacher,
  agreesWith = teacher?.model,
}: Grading & { teacher?: Pick<Teacher, 'model'> | null }): Grading {
  return { ...(checksOnlyForm && { checksOnlyForm }), ...(agreesWith !== undefined && { agreesWith }) };
}

/** What an answer is that passes every rule. */
export function rightWord({ checksOnlyForm, agreesWith }: Grading): string {
  return checksOnlyForm ? 'well formed' : agreesWith ? 'in agreement' : 'right';
}

/** What the share of such answers is called. */
export function scoreWord({ checksOnlyForm, agreesWith }: Grading): string {
  return checksOnlyForm ? 'well formed' : agreesWith ? 'agreement' : 'accuracy';
}

/** What a protocol does when its answer passes every rule. It follows "This protocol". */
export function passingWords(grading: Grading): string {
  return grading.agreesWith ? `gives the same answer as ${grading.agreesWith}` : `is ${rightWord(grading)}`;
}

/** What a reader must know before trusting a score, if anything. */
export function gradingCaveat({ checksOnlyForm, agreesWith }: Grading): string | false {
  if (checksOnlyForm)
    return 'No key was checked: the domain has only rules of form, so an answer that passes is well formed, and may still be wrong.';
  return (
    agreesWith !== undefined &&
    `The keys are the answers of ${agreesWith}, so the figures measure agreement with it. Where it is wrong, an answer that agrees is wrong too.`
  );
}
