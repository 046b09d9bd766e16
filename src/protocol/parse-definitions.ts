import { REASONING_LEVELS } from '../core/reasoning.ts';
import type { Scanner } from './scanner.ts';
import {
  type Action,
  type Assignment,
  type Check,
  CONFIDENCE_MODES,
  type Condition,
  type Definition,
  type Flag,
} from './types.ts';

const HEADER = /([A-Za-z_][\w-]*)[ \t]*\([ \t]*(?=\w+[ \t]*\)[ \t]*:)/y;
const HEADER_WITHOUT_COLON = /[A-Za-z_][\w-]*[ \t]*\((?:action|condition|check)\)[ \t]*(?=\n)/y;
const TEMPERATURE = { min: 0, max: 2 };
const REPEATABLE = new Set(['flag', 'on']);

type Settings<T> = Record<string, (scanner: Scanner, definition: T) => unknown>;

function parseFlag(scanner: Scanner): Flag {
  if (scanner.take(/spike\b/y))
    return { kind: 'spike', factor: scanner.number('spike', { min: 1, max: 1000 }) };
  if (scanner.take(/format(?=[ \t]*(?:#|\n|$))/y)) return { kind: 'format' };
  if (scanner.take(/check(?=[ \t]*(?:#|\n|$))/y)) return { kind: 'check' };
  return { kind: 'when', expression: scanner.expression() };
}

function parseAssignments(scanner: Scanner): Assignment[] {
  const assignments: Assignment[] = [];
  do {
    scanner.peek(/@/y);
    const start = scanner.position;
    const [, symbol = ''] =
      scanner.take(/(@[A-Za-z_]\w*)[ \t]*=(?!=)/y) ??
      scanner.expected('an assignment', 'Write `@answer = result`.');
    assignments.push(scanner.placed({ symbol, expression: scanner.expression() }, start));
  } while (scanner.take(/[,;]/y));
  return assignments;
}

const ACTION_SETTINGS: Settings<Action> = {
  task: (scanner, action) => (action.task = scanner.template('the task')),
  system: (scanner, action) => (action.system = scanner.template('the system message')),
  tool: (scanner, action) => (action.tool = scanner.name('a tool name')),
  student: (_, action) => (action.student = true),
  model: (scanner, action) => (action.model = scanner.string('a model name')),
  temperature(scanner, action) {
    action.temperature = scanner.number('temperature', TEMPERATURE);
    if (scanner.take(/then\b/y)) action.laterTemperature = scanner.number('temperature', TEMPERATURE);
  },
  reasoning: (scanner, action) => (action.reasoning = scanner.oneOf('level of reasoning', REASONING_LEVELS)),
  max(scanner, action) {
    scanner.oneOf('limit', ['tokens']);
    action.maxTokens = scanner.number('max tokens', { min: 1, max: 10_000_000, whole: true });
  },
  timeout: (scanner, action) => (action.timeoutMs = scanner.duration('timeout')),
  examples(scanner, action) {
    const count = scanner.number('examples', { min: 1, max: 256, whole: true });
    action.examples = {
      count,
      pick: scanner.peek(/\w/y) ? scanner.oneOf('way to pick', ['nearest', 'fixed']) : 'nearest',
    };
  },
  lessons: (scanner, action) =>
    (action.lessons = scanner.number('lessons', { min: 1, max: 100_000, whole: true })),
  embedder(scanner, action) {
    action.embedder = { name: scanner.string("an embedder's name") };
    if (scanner.peek(/["']/y)) action.embedder.fingerprint = scanner.string('its fingerprint');
  },
  shortlist: (scanner, action) =>
    (action.shortlist = scanner.number('shortlist', { min: 1, max: 10, whole: true })),
  repeat: (scanner, action) => (action.repeat = scanner.number('repeat', { min: 2, max: 5, whole: true })),
  constrain: (_, action) => (action.constrain = true),
  confidence: (scanner, action) => (action.confidence = scanner.oneOf('confidence mode', CONFIDENCE_MODES)),
  weight: (scanner, action) => (action.weight = scanner.expression()),
  flag: (scanner, action) => action.flags.push(parseFlag(scanner)),
  on(scanner, action) {
    const list =
      scanner.oneOf('event', ['success', 'failure']) === 'success' ? action.onSuccess : action.onFailure;
    if (!scanner.take(/:/y)) scanner.expected('`:`', 'Write `on success: @answer = result`.');
    list.push(...parseAssignments(scanner));
  },
};

const CONDITION_SETTINGS: Settings<Condition> = {
  when: (scanner, condition) => (condition.when = scanner.expression()),
};

const CHECK_SETTINGS: Settings<Check> = {
  verify: (scanner, check) => (check.verify = scanner.expression()),
  require: (scanner, check) => (check.require = scanner.expression()),
  critique: (scanner, check) => (check.critique = scanner.template('the critique')),
};

function parseSettings<T extends Definition>(scanner: Scanner, definition: T, settings: Settings<T>): T {
  const seen = new Set<string>();
  for (scanner.skipBlank(); scanner.peek(/[A-Za-z_]/y) && !scanner.peek(HEADER); scanner.skipBlank()) {
    if (scanner.peek(/root[ \t]*=/y)) scanner.fail('the tree has no heading', 'Put `--- TREE ---` above it.');
    const start = scanner.position;
    if (scanner.take(HEADER_WITHOUT_COLON))
      scanner.expected('`:`', 'Begin a definition with `name (action):`.');
    const key = scanner.oneOf(
      'setting',
      Object.keys(settings),
      ` of ${definition.kind} \`${definition.name}\``,
    );
    if (scanner.peek(/[:=]/y)) scanner.expected(`the value of \`${key}\``, 'Put only a space before it.');
    if (seen.has(key) && !REPEATABLE.has(key)) scanner.fail(`\`${key}\` is set twice`, 'Keep one.', start);
    seen.add(key);
    settings[key]?.(scanner, definition);
    scanner.endLine();
  }
  return definition;
}

/** Reads `name (kind):` and the settings under it. */
export function parseDefinition(scanner: Scanner): Definition {
  const start = scanner.position;
  const [, name = ''] =
    scanner.take(HEADER) ?? scanner.expected('a definition', 'Begin one with `name (action):`.');
  const kind = scanner.oneOf('kind of definition', ['action', 'condition', 'check']);
  scanner.take(/\)[ \t]*:/y);
  scanner.endLine();
  const definition =
    kind === 'action'
      ? parseSettings<Action>(
          scanner,
          { kind, name, flags: [], onSuccess: [], onFailure: [] },
          ACTION_SETTINGS,
        )
      : kind === 'condition'
        ? parseSettings<Condition>(scanner, { kind, name, when: '' }, CONDITION_SETTINGS)
        : parseSettings<Check>(scanner, { kind, name }, CHECK_SETTINGS);
  return scanner.placed(definition, start);
}
