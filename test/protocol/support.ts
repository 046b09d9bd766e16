import fc from 'fast-check';

export const RUNS = { seed: 7, numRuns: Number(process.env.PROPERTY_RUNS ?? 100) };

const PIECES = [
  '"',
  '"""',
  '\\',
  '\n',
  '\r',
  '\t',
  ' ',
  '#',
  '}',
  '--- TREE ---',
  '\0',
  '\u2028',
  '\uFEFF',
  '\ud800',
  '“',
  '😀',
  'a',
];
const hostile = fc
  .array(fc.constantFrom(...PIECES, '__proto__'), { maxLength: 8 })
  .map((parts) => parts.join(''));
const template = fc
  .tuple(hostile, fc.constantFrom('', '{{task}}', '{{#@a}}{{.}}{{/@a}}'), hostile)
  .map((parts) => parts.join(''));
const expression = fc.oneof(
  fc.constantFrom('tokens > 200', 'min(@a, 2) < [1, 2][0]', "result == '}#;'", '!@a'),
  hostile.map((text) => `@a == ${JSON.stringify(text)}`),
);
const count = (min, max) => fc.integer({ min, max });
const some = (item, maxLength = 2) => fc.array(item, { maxLength });
const record = (required, optional = {}) =>
  fc.record({ ...required, ...optional }, { requiredKeys: Object.keys(required), noNullPrototype: true });
const is = fc.constant;
const json = fc.jsonValue({ maxDepth: 2 }).map((value) => JSON.parse(JSON.stringify(value)));
const assignments = some(record({ symbol: is('@a'), expression }));

const action = (name) =>
  fc
    .tuple(
      record(
        {
          kind: is('action'),
          name: is(name),
          task: template,
          flags: some(
            fc.oneof(
              record({ kind: is('when'), expression }),
              record({ kind: is('spike'), factor: fc.double({ min: 1, max: 1000, noNaN: true }) }),
              record({ kind: fc.constantFrom('format', 'check') }),
            ),
          ),
          onSuccess: assignments,
          onFailure: assignments,
        },
        {
          system: template,
          model: hostile,
          maxTokens: count(1, 9999),
          timeoutMs: fc.oneof(count(1, 86_400_000), is(3000)),
          examples: record({ count: count(1, 256), pick: fc.constantFrom('nearest', 'fixed') }),
          lessons: count(1, 999),
          repeat: count(2, 5),
          constrain: is(true),
          reasoning: fc.constantFrom('none', 'low', 'medium', 'high'),
          confidence: fc.constantFrom('ptrue', 'psufficient', 'verbal', 'logprob'),
          weight: expression,
        },
      ),
      fc.constantFrom({}, { temperature: 1e-7 }, { temperature: 0, laterTemperature: 0.1 }),
    )
    .map(([settings, heat]) => ({ ...settings, ...heat }));

const byAnswer = (node) => (node.kind === 'vote' ? { ...node, by: 'answer' } : node);

const NAMES = ['constructor', 'task', 'a-b'];

/** A tree over these actions, with a condition `ready` and a check `sound`. Every subtree holds an action. */
export function tree(names, depth, { until = expression, judge = hostile } = {}) {
  const leaf = record({ kind: is('action'), name: fc.constantFrom(...names) });
  if (depth === 0) return leaf;
  const children = fc.array(tree(names, depth - 1, { until, judge }), { minLength: 1, maxLength: 3 });
  const guard = fc.constantFrom({ kind: 'condition', name: 'ready' }, { kind: 'check', name: 'sound' });
  const followedBy = (last) => fc.tuple(children, last).map(([nodes, node]) => [...nodes, ...[node].flat()]);
  const guarded = followedBy(fc.oneof({ weight: 9, arbitrary: some(guard, 1) }, is({ kind: 'abstain' })));
  const vote = record({
    kind: is('vote'),
    ahead: fc.constantFrom(1, 1.5, 2),
    max: count(2, 4),
    else: fc.constantFrom('fail', 'leader'),
    by: fc.constantFrom('answer', 'answer', 'field'),
    children,
  });
  const ending = fc.oneof(record({ kind: is('settle') }, { when: is('lead >= 2') }), vote);
  return fc.oneof(
    leaf,
    record({ kind: fc.constantFrom('sequence', 'selector', 'optional'), children: guarded }),
    record({ kind: is('parallel'), children }, { need: is(1) }),
    record({ kind: is('retry'), max: count(1, 3), critique: fc.boolean(), children: guarded }),
    record({ kind: is('loop'), max: count(1, 2), children }, { until }),
    vote,
    record({ kind: is('poll'), children: followedBy(ending).map((nodes) => nodes.map(byAnswer)) }),
    record(
      { kind: is('best'), of: count(2, 3), by: fc.constantFrom('ranking', 'tournament'), children },
      { judge },
    ),
  );
}

export const anyProtocol = record({
  notes: some(hostile.map((text) => text.replace(/[\r\n]/g, ''))),
  symbols: fc.tuple(record({ name: is('@a'), type: is('any'), initial: json })),
  definitions: fc.tuple(
    ...NAMES.map(action),
    record({ kind: is('condition'), name: is('ready'), when: expression }),
    record(
      { kind: is('check'), name: is('sound'), require: expression },
      { verify: expression, critique: template },
    ),
  ),
  postconditions: some(expression),
  root: tree(NAMES, 3),
  examples: some(record({ input: record({ text: hostile }), answer: hostile })),
  lessons: some(
    fc.oneof(
      record({ zone: is('golden'), input: record({ text: hostile }), answer: hostile }),
      record(
        { zone: fc.constantFrom('golden', 'warning'), text: hostile },
        { cue: hostile, sources: some(hostile) },
      ),
    ),
  ),
});
