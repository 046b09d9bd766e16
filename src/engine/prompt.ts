import { estimateTokens } from '../core/cost.ts';
import { setting } from '../core/settings.ts';
import { transcriptOf } from '../domain/conversation.ts';
import type { DomainView, Fields, Turn } from '../domain/types.ts';
import { exampleFinder, queryOf } from '../experience/examples.ts';
import { layOutLessons, lessonFinder } from '../experience/retrieve.ts';
import { compileTemplate } from '../expr/template.ts';
import type { Message } from '../model/types.ts';
import { repeatPrompt } from '../patterns/repeat.ts';
import { refuse } from '../protocol/check.ts';
import type { Action, Example, FrozenLesson, Protocol } from '../protocol/types.ts';
import { anyRowOf, MARKER, sharedLength, upToMarker } from './shared-prefix.ts';
import { Run, State } from './state.ts';
import { predictionFor } from './student.ts';

/** Candidates of one search share their examples and lessons, so each pool is indexed once. */
function oncePerPool<Pool extends object, Finder>(build: (pool: Pool) => Finder): (pool: Pool) => Finder {
  const finders = new WeakMap<Pool, Finder>();
  return (pool) => {
    const finder = finders.get(pool) ?? build(pool);
    finders.set(pool, finder);
    return finder;
  };
}

const examplesIn = oncePerPool(exampleFinder);
const lessonsIn = oncePerPool((lessons: Protocol['lessons']) => lessonFinder(lessons));

export interface CompiledPrompt {
  messages(state: State): Message[];
  /** How many characters at the start of some messages are the same for every row. */
  sharedIn(messages: readonly Message[]): number;
  /** The lessons that an instance is shown, best first. */
  lessonsFor(fields: Fields): FrozenLesson[];
  /** Whether the messages depend on nothing but the instance, outside a retry. */
  fixed: boolean;
}

/** The whole lines with which every task begins: instructions that examples need not repeat. */
function openingOf(textFor: (fields: Fields) => string, domain: DomainView): string {
  const marked = textFor(anyRowOf(domain));
  return marked.slice(0, marked.lastIndexOf('\n', Math.max(0, marked.indexOf(MARKER))) + 1);
}

function pickExamples(
  action: Action,
  pool: readonly Example[],
  fields: Fields,
  byMeaning?: number[],
): readonly Example[] {
  if (!action.examples) return [];
  const { count, pick } = action.examples;
  return pick === 'fixed' ? pool.slice(0, count) : examplesIn(pool)(fields, count, byMeaning);
}

/** The domain's messages before a row's task. `common` are the turns that all rows have, which `blank` stands for. */
function earlierMessages(domain: DomainView, blank: Fields) {
  const before = (fields: Fields) => domain.conversation?.messagesOf(fields).slice(0, -1) ?? [];
  const ofAnyRow = before(blank);
  const isCommon = ({ role, content }: Turn) =>
    ofAnyRow.some((other) => other.role === role && other.content === content);
  const hasOwnTurns = domain.conversation?.turnsColumn !== undefined;
  return (fields: Fields) => {
    const all = before(fields);
    const turns = all.filter(({ role }) => role !== 'system');
    const areCommon = !hasOwnTurns && turns.every(isCommon);
    return {
      system: all.filter(({ role }) => role === 'system'),
      common: areCommon ? turns : [],
      own: areCommon ? [] : turns,
      varying: all.filter((message) => !isCommon(message)),
    };
  };
}

/**
 * Builds an action's messages: the domain's system message with the action's, the turns that all rows have, advice,
 * examples and worked cases as turns, the row's own turns, the task, then the critique of a failed try.
 */
export function compilePrompt(action: Action, protocol: Protocol, domain: DomainView): CompiledPrompt {
  if (action.examples && protocol.examples.length === 0) {
    refuse(
      action,
      `\`${action.name}\` asks for examples, and there are none`,
      'Add an EXAMPLES section, or remove the line.',
    );
  }
  if (action.lessons && protocol.lessons.length === 0) {
    refuse(
      action,
      `\`${action.name}\` asks for lessons, and there are none`,
      `Pass a library with ${setting('--library')}, add a LESSONS section, or remove the line.`,
    );
  }
  const task = compileTemplate(action.task ?? '');
  const system = action.system === undefined ? undefined : compileTemplate(action.system);
  const names = [task, system].flatMap((template) =>
    template ? [...template.names, ...template.sectionNames] : [],
  );
  const placesCritique = names.includes('critique');

  // A task that reads nothing is an instruction, and the instance follows it.
  const textOf = (state: State) =>
    task.names.every((name) => name === 'critique')
      ? `${task.render(state.scope)}\n\n${state.run.taskText}`.trim()
      : task.render(state.scope);
  const textFor = (fields: Fields) => textOf(new State(new Run({ key: '', fields }, domain, undefined)));
  const opening = action.examples || action.lessons ? openingOf(textFor, domain) : '';
  const afterOpening = (text: string) => (text.startsWith(opening) ? text.slice(opening.length) : text);
  const blank = anyRowOf(domain);
  const earlierOf = earlierMessages(domain, blank);
  const exampleText = (input: Fields) =>
    transcriptOf([...earlierOf(input).varying, { role: 'user', content: afterOpening(textFor(input)) }]);
  const framing = action.lessons ? estimateTokens(afterOpening(textFor(blank))) : 0;
  const predictionOf = action.shortlist ? predictionFor(action, protocol) : undefined;
  const shortlistFor = (state: State) => {
    const labels = predictionOf?.(state)
      .ranked.slice(0, action.shortlist)
      .map(({ label }) => label);
    return labels ? `\n\nA classifier suggests, likeliest first: ${labels.join(', ')}` : '';
  };
  const lessonsFor = (fields: Fields, byMeaning?: number[]) =>
    action.lessons ? lessonsIn(protocol.lessons)(queryOf(fields), action.lessons, framing, byMeaning) : [];

  function messages(state: State): Message[] {
    const { fields } = state.run.task;
    const text = textOf(state) + shortlistFor(state);
    const byMeaning = action.embedder && state.run.insight;
    const { advice, cases } = layOutLessons(lessonsFor(fields, byMeaning?.lessons));
    const turns = [...pickExamples(action, protocol.examples, fields, byMeaning?.examples), ...cases].flatMap(
      ({ input, answer }): Message[] => [
        { role: 'user', content: exampleText(input) },
        { role: 'assistant', content: answer },
      ],
    );
    turns.push({ role: 'user', content: repeatPrompt(afterOpening(text), action.repeat ?? 1) });
    if (turns[0]) turns[0].content = (text.startsWith(opening) ? opening : '') + advice + turns[0].content;
    const earlier = earlierOf(fields);
    turns.splice(-1, 0, ...earlier.own);

    const { critique } = state;
    if (critique?.reply !== undefined && !placesCritique) {
      turns.push(
        { role: 'assistant', content: critique.reply || '(no answer)' },
        {
          role: 'user',
          content: `That answer was rejected: ${critique.reason}\nReply with the corrected answer only.`,
        },
      );
    }
    const rules = [
      ...earlier.system.map(({ content }) => content),
      ...(system ? [system.render(state.scope)] : []),
    ];
    const head: Message[] = rules.length > 0 ? [{ role: 'system', content: rules.join('\n\n') }] : [];
    return [...head, ...earlier.common, ...turns];
  }

  /** What is picked for each row comes after the opening, so it ends what they share. */
  function sharedParts(): string[] {
    try {
      const all = messages(new State(new Run({ key: '', fields: blank }, domain, undefined)));
      if (!action.lessons && action.examples?.pick !== 'nearest') return upToMarker(all);
      const before = [...all.filter(({ role }) => role === 'system'), ...earlierOf(blank).common];
      return upToMarker([...before, { role: 'user', content: opening + MARKER }]);
    } catch {
      // A domain's own function may word only real rows. Nothing is then known to be shared.
      return [];
    }
  }
  let parts: string[] | undefined;
  const sharedIn = (given: readonly Message[]) => {
    parts ??= sharedParts();
    return sharedLength(given, parts);
  };

  const varies = (name: string) =>
    name.startsWith('@') || ['result', 'tokens', 'confidence', 'critique'].includes(name);
  return { messages, sharedIn, lessonsFor, fixed: !names.some(varies) };
}
