import { InputError } from '../../core/errors.ts';
import { excerpt, plural } from '../../core/format.ts';
import { asText, type JsonObject } from '../../core/json.ts';
import type { Turn } from '../../domain/types.ts';
import { countsBy } from '../counts.ts';
import type { Prompt } from '../domain-text.ts';
import { ANSWER_WORDS, hasAny, wordsOf } from '../names.ts';
import { templateOf } from '../template.ts';
import type { Exchange } from './formats.ts';
import { type Pattern, patternOf } from './pattern.ts';

export interface RecoveredPrompt {
  /** The requests that have this prompt, and the fields with which it gives each of them. */
  exchanges: Exchange[];
  rows: JsonObject[];
  columns: string[];
  prompt: Prompt;
  /** Its words without the fields. */
  wording: string;
  doubts: string[];
}

const TURNS_COLUMN = 'earlier_turns';
/** A system message, or a long opening, that this share of a log has is a prompt and no coincidence. */
const PROMPT_SHARE = 0.25;
const NEARLY_ALL = 0.9;
const LONG_OPENING = 40;
/** Fewer inputs than this may have text in common by chance. */
const ENOUGH_INPUTS = 20;

const systemOf = ({ messages: [first] }: Exchange) => (first?.role === 'system' ? first.content : '');
const taskOf = ({ messages }: Exchange) => messages.at(-1)?.content ?? '';
const turnsOf = ({ messages }: Exchange): Turn[] =>
  messages.slice(0, -1).filter(({ role }) => role !== 'system');
const openingOf = (text: string) => /^[^\n:]*[\n:]?/.exec(text.slice(0, LONG_OPENING))?.[0] ?? '';

/** Keeps the requests whose system message is the commonest. Dates and other numbers in it may differ. */
function withMainSystem(all: readonly Exchange[]): readonly Exchange[] {
  const shapes = [(text: string) => text.replace(/\d+/g, '0'), openingOf];
  for (const shapeOf of shapes) {
    const [[shape, count] = ['', 0]] = countsBy(all, (each) => shapeOf(systemOf(each)));
    if (count > 1 && count >= PROMPT_SHARE * all.length)
      return all.filter((each) => shapeOf(systemOf(each)) === shape);
  }
  return all;
}

/** Keeps the requests whose task opens in the commonest way, if that is a template's doing. */
function withMainOpening(all: readonly Exchange[]): readonly Exchange[] {
  const tasks = [...new Set(all.map(taskOf))];
  const [[opening, count] = ['', 0]] = countsBy(tasks, openingOf);
  const needed = opening.length < LONG_OPENING ? NEARLY_ALL : PROMPT_SHARE;
  const isTemplate = count > 2 && count >= needed * tasks.length;
  return isTemplate ? all.filter((each) => openingOf(taskOf(each)) === opening) : all;
}

/** Names each slot after the caption or tag before it. No name is used twice, or suggests a right answer. */
function namesFor({ literals, slots }: Pattern, fallback: string, taken: Set<string>): string[] {
  return slots.map((_, at) => {
    const [, caption, tag] =
      /(?:(?:^|[\n,;|.] ?)([\p{L}_ ]{1,30}):|<([\w-]+)>)[\s"'“`]*$/u.exec(literals[at]?.slice(-80) ?? '') ??
      [];
    const words = wordsOf(caption ?? tag ?? '');
    const isUsable = words.length > 0 && words.length <= 2 && !hasAny(words, ANSWER_WORDS[0] ?? new Set());
    const stem = isUsable ? words.join('_') : fallback;
    let name = stem;
    for (let number = 2; taken.has(name); number++) name = `${stem}_${number}`;
    taken.add(name);
    return name;
  });
}

/** Finds the commonest prompt of a log. Filled in with a row, it gives that row's request exactly. */
export function recoverPrompt(all: readonly Exchange[], file: string): RecoveredPrompt {
  const exchanges = [...withMainOpening(withMainSystem(all))];
  const [task, system] = [patternOf(exchanges.map(taskOf)), patternOf(exchanges.map(systemOf))];
  const conversations = exchanges.map(turnsOf);
  const [shared = []] = conversations;
  const hasOwnTurns = new Set(conversations.map(asText)).size > 1;
  if (task.slots.length + system.slots.length === 0 && !hasOwnTurns) {
    const problem = `${exchanges.length === 1 ? 'there is only one request' : 'the requests are all the same'}, so the prompt cannot be told from the input`;
    throw new InputError(file, problem, 'Give a log with many different inputs.');
  }
  // The last six are what a protocol's own templates mean by these names.
  const taken = new Set(['id', TURNS_COLUMN, 'task', 'input', 'result', 'tokens', 'confidence', 'critique']);
  const [taskNames, systemNames] = [namesFor(task, 'text', taken), namesFor(system, 'context', taken)];
  const [names, slots] = [
    [...systemNames, ...taskNames],
    [...system.slots, ...task.slots],
  ];
  const rows = conversations.map((turns, at) => ({
    ...Object.fromEntries(names.map((name, slot) => [name, slots[slot]?.[at] ?? ''])),
    ...(hasOwnTurns && { [TURNS_COLUMN]: turns }),
  }));
  const fixedTurns = shared.map(({ role, content }) => ({ role, content: templateOf([content], []) }));
  const wording = [
    ...system.literals,
    ...(hasOwnTurns ? [] : shared.map(({ content }) => content)),
    ...task.literals,
  ].join('\n');
  const kept = new Set(exchanges);
  const other = all.find((each) => !kept.has(each));
  const doubts = [
    other &&
      `Left out ${plural(all.length - kept.size, 'request')} with another prompt, such as "${excerpt(other.messages.map(({ content }) => excerpt(content, 40)).join(' / '), 90)}". A domain has one prompt: give each its own file.`,
    systemNames.length > 0 &&
      `The system message varies. What varies is in ${systemNames.join(', ')}: check that it is input, and not another version of the prompt.`,
    taskNames.length > 1 && `The task was split into ${taskNames.join(', ')}. Check that each is an input.`,
    wording.trim() === '' &&
      'The requests have no wording in common, so each whole request is taken as the input.',
    new Set(exchanges.map(taskOf)).size < ENOUGH_INPUTS &&
      'There are too few different inputs to be sure where the prompt ends and the input begins.',
  ];
  return {
    exchanges,
    rows,
    columns: hasOwnTurns ? [...names, TURNS_COLUMN] : names,
    prompt: {
      system: templateOf(system.literals, systemNames) || undefined,
      turns: hasOwnTurns ? TURNS_COLUMN : fixedTurns.length > 0 ? fixedTurns : undefined,
      taskTemplate: templateOf(task.literals, taskNames),
    },
    wording,
    doubts: doubts.filter((doubt) => typeof doubt === 'string'),
  };
}
