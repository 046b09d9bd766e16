import { EspalierError } from '../../core/errors.ts';
import { excerpt, formatPercent } from '../../core/format.ts';
import { asText, isRecord, own } from '../../core/json.ts';
import { createDomainFromSpec } from '../../domain/from-spec.ts';
import type { DomainSpec, RuleSpec } from '../../domain/spec.ts';
import type { Domain, Instance } from '../../domain/types.ts';
import { clip, LANGUAGE } from '../../grow/moves/proposer/briefs.ts';
import { mayBeSealed } from '../../measure/split.ts';
import type { ScoredCandidate } from './candidate.ts';
import { compiledDomain, type DomainChoice, type GivenDomain, hatchesFor, specOf } from './domain.ts';
import { type PackageInventory, summarizePackageInventory } from './inventory.ts';
import { completeProfile, type ScoringProfile } from './profile.ts';

export const EXAMPLES_SHOWN = 2;
const INSTANCES_TRIED = 32;
const ROUNDS_SHOWN = 2;
const CANDIDATES_SHOWN = 5;

export const TOOL_PURPOSES = {
  nrs_read: 'Gives the best protocol, its score and the rounds so far.',
  nrs_propose: 'Stores a protocol, whose whole text is `spec`.',
  nrs_validate: 'Checks the stored protocols, with no model call.',
  nrs_benchmark: 'Races the valid ones on search rows.',
  nrs_score: 'Scores them, and promotes one that beats the best. This ends the round.',
};

/** One round of proposals. */
export interface Round {
  iteration: number;
  improved: boolean;
  bestScore: number | null;
  candidates: ScoredCandidate[];
}

const paragraphs = (parts: readonly (string | false | undefined)[]) => parts.filter(Boolean).join('\n\n');

/** What a rule tests, without the values that it compares with: those can be answer keys. */
function describeRule(rule: RuleSpec): string {
  const details = ['field', 'fields', 'values', 'min', 'max', 'pattern', 'predicate', 'name'].flatMap(
    (key) => (own(rule, key) === undefined ? [] : [`${key}: ${excerpt(asText(own(rule, key)), 120)}`]),
  );
  return details.length === 0 ? rule.type : `${rule.type} (${details.join(', ')})`;
}

/** Describes a domain with these tasks as its examples. */
export function describeDomain(
  spec: DomainSpec,
  domain: Domain | undefined,
  tasks: readonly string[],
): string {
  const rules = own(spec.verifier, 'rules');
  const slices = isRecord(spec.slices) ? Object.entries(spec.slices) : [];
  return [
    `Domain: ${spec.name ?? 'unnamed'}${spec.description ? `. ${clip(asText(spec.description), 200)}` : ''}`,
    spec.taskTemplate && `Task template: ${clip(asText(spec.taskTemplate), 400)}`,
    domain?.answerSchema && `Output schema: ${clip(JSON.stringify(domain.answerSchema), 250)}`,
    Array.isArray(rules) &&
      `Verifier checks: ${clip(rules.filter(Boolean).map(describeRule).join('; '), 400)}`,
    slices.length > 0 && `Slices: ${clip(slices.map(([name, test]) => `${name} (${test})`).join('; '), 200)}`,
    ...tasks.map((task) => `Example task: ${clip(task, 400)}`),
  ]
    .filter(Boolean)
    .join('\n');
}

/** Tasks from the first unsealed rows that can be had without reading a file. */
function unsealedTasks(given: GivenDomain, domain: Domain, { jsEscapeHatch }: DomainChoice): string[] {
  const spec = specOf(given);
  const instances = spec.instanceGenerator
    ? createDomainFromSpec(spec, { jsEscapeHatch: hatchesFor(given, jsEscapeHatch) }).generateInstances(
        INSTANCES_TRIED,
      )
    : ((spec.dataset?.rows ?? []).slice(0, INSTANCES_TRIED) as Instance[]);
  return instances
    .filter((instance) => !mayBeSealed(domain, instance))
    .slice(0, EXAMPLES_SHOWN)
    .map((instance) => domain.render(domain.fieldsOf(instance)));
}

/** A domain in words, for a model that writes protocols. It shows no answer key and no sealed row. */
export function buildDomainContextForPrompt(
  domainSpec?: GivenDomain | null,
  options: Pick<DomainChoice, 'jsEscapeHatch'> = {},
): string {
  if (!domainSpec) return '';
  const spec = specOf(domainSpec);
  try {
    const domain = compiledDomain(domainSpec, options.jsEscapeHatch);
    return describeDomain(spec, domain, unsealedTasks(domainSpec, domain, options));
  } catch (error) {
    if (!(error instanceof EspalierError)) throw error;
    return `${describeDomain(spec, undefined, [])}\nThere are no example tasks: ${error.message}`;
  }
}

function describeInventory(inventory: PackageInventory | undefined): string {
  const blocks = summarizePackageInventory(inventory).map(({ name, role }) => `${name}: ${role}`);
  return blocks.length === 0 ? '' : `Patterns to build with: ${blocks.join('; ')}.`;
}

interface SystemPromptOptions extends DomainChoice {
  /** Stands in for `domain`. */
  domainContext?: string;
  requirement?: string;
  packageInventory?: PackageInventory;
  scoringProfile?: ScoringProfile;
}

/** Tells a model how to write protocols, and how they will be scored. */
export function buildBtHarnessSystemPrompt(options: SystemPromptOptions = {}): string {
  const weights = Object.entries(completeProfile(options.scoringProfile).objectiveWeights);
  const heaviest = weights.sort(([, a], [, b]) => b - a).slice(0, 4);
  const tools = Object.entries(TOOL_PURPOSES).map(([name, purpose]) => `${name}: ${purpose}`);
  return paragraphs([
    'You design protocols that make a language model more reliable for each token that it spends.',
    options.requirement && `Requirement: ${options.requirement}`,
    options.domainContext ?? buildDomainContextForPrompt(options.domain ?? options.domainSpec, options),
    LANGUAGE,
    describeInventory(options.packageInventory),
    `Tools that you may call. The harness takes the steps that you leave out, also on protocols in your reply:\n${tools.join('\n')}`,
    'Scoring: a protocol gains by correcting wrong answers (c), and loses by corrupting right ones (gamma) and by ' +
      `its cost. The heaviest objectives are ${heaviest.map(([name, weight]) => `${name} (${weight})`).join(', ')}.`,
    'Write 3-5 diverse protocols, each whole and in its own ``` block.',
  ]);
}

/** A history may be written by hand, so any figure may be missing. */
function describeCandidate({ id, name = id, score, errors, economics }: Partial<ScoredCandidate>): string {
  const label = excerpt(name ?? 'candidate');
  if (errors?.length) return `- ${label}: refused. ${excerpt(errors.join('; '), 200)}`;
  const rates = economics ? `, c ${formatPercent(economics.c)}, gamma ${formatPercent(economics.gamma)}` : '';
  return `- ${label}: score ${score}${rates}`;
}

function directionsAfter(candidates: readonly Partial<ScoredCandidate>[]): string {
  const any = (test: (economics: ScoredCandidate['economics']) => boolean) =>
    candidates.some(({ valid, economics }) => valid !== false && economics && test(economics));
  return [
    'Directions for improvement:',
    candidates.some(({ valid }) => valid === false) && '- Keep to the syntax of the example.',
    any(({ c, gamma, breakEvenScale }) => c < gamma * breakEvenScale) &&
      '- Lower gamma: change an answer only after a check has failed.',
    any(({ validRate }) => validRate < 0.9) &&
      '- Many replies were discarded: state the format of the answer.',
    '- Raise c: add the rule or step that wrong answers lack, in as few calls as will do.',
  ]
    .filter(Boolean)
    .join('\n');
}

/** Tells a model how its last rounds went. */
export function buildBtHarnessFeedbackPrompt(
  history?: readonly Partial<Round>[] | null,
  bestScore?: number | null,
  bestSpec?: string | null,
  domainContext?: string | null,
  packageInventory?: PackageInventory,
): string {
  const rounds = (history ?? []).map((round, index) => ({
    title: `Round ${round.iteration ?? index + 1}`,
    candidates: round.candidates?.slice(0, CANDIDATES_SHOWN) ?? [],
  }));
  const recent = rounds.slice(-ROUNDS_SHOWN);
  return paragraphs([
    domainContext ?? '',
    packageInventory && describeInventory(packageInventory),
    ...recent.map(({ title, candidates }) =>
      [`${title}:`, ...(candidates.length > 0 ? candidates.map(describeCandidate) : ['- no protocol'])].join(
        '\n',
      ),
    ),
    typeof bestScore === 'number' && `The best score so far is ${bestScore}.`,
    bestSpec ? `The best protocol so far:\n${clip(bestSpec, 1200)}` : '',
    directionsAfter(recent.at(-1)?.candidates ?? []),
  ]);
}
