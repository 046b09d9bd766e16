import fc from 'fast-check';
import { describe, expect, onTestFinished, test } from 'vitest';
import { defineDomain } from '../../src/domain/define.ts';
import { plainAction } from '../../src/engine/plain-call.ts';
import { compileTemplate } from '../../src/expr/template.ts';
import { singleCall } from '../../src/grow/build.ts';
import { instructionBrief, LANGUAGE, repairBrief, treeBrief } from '../../src/grow/moves/proposer/briefs.ts';
import { findFailures } from '../../src/grow/moves/proposer/failures.ts';
import { literal, readInstruction } from '../../src/grow/moves/proposer/instruction.ts';
import { MOST_PROMPT_BYTES } from '../../src/grow/moves/proposer/limits.ts';
import { essenceOf, readTree } from '../../src/grow/moves/proposer/tree.ts';
import { makePlan } from '../../src/grow/plan.ts';
import { Study } from '../../src/grow/study.ts';
import { parseProtocol } from '../../src/protocol/parse.ts';
import { printProtocol } from '../../src/protocol/print.ts';
import { Session } from '../../src/session/session.ts';
import { colourSpec, colours, solver, tree } from './proposer-support.ts';

async function studyOf(domain = colours({ rows: 200 }), model = solver()) {
  const options = { domain, models: [model], target: 0.9, store: false };
  const session = new Session(options);
  onTestFinished(() => session.close());
  const plan = await makePlan(session, options);
  return new Study(plan);
}

const action = (...lines) => ['a (action):', 'task "{{task}}"', ...lines].join('\n');

describe('a proposed instruction', () => {
  test('renders as itself, also after a trip through a protocol file', async () => {
    const study = await studyOf();
    const plain = plainAction(study.models[0], study.view);
    const pieces = [
      '{',
      '}',
      '{{',
      '}}',
      '{{colour}}',
      '{{#n}}',
      '{{=| |=}}',
      '|',
      '=',
      '\n',
      ' ',
      'a',
      '"""',
      '$&',
    ];
    const texts = fc.array(fc.constantFrom(...pieces)).map((parts) => parts.join(''));
    fc.assert(
      fc.property(texts, (text) => {
        const protocol = singleCall(study.learned, { ...plain, task: `${literal(text)}\n\n{{task}}` });
        const template = compileTemplate(parseProtocol(printProtocol(protocol)).definitions[0].task);
        expect(template.names).toEqual(['task']);
        expect(template.render(() => 'T')).toBe(`${text}\n\nT`);
      }),
      { seed: 1, numRuns: Number(process.env.PROPERTY_RUNS ?? 100) },
    );
  });

  test.each([
    'Be brief.',
    'Instruction: "Be brief."',
    '```text\nBe brief.\n```',
    'So: <instruction>Be brief.</instruction>',
  ])('is found in %j', (reply) => expect(readInstruction(reply)).toBe('Be brief.'));
});

describe('a proposed tree', () => {
  test.each([
    ['another model', tree(action('model "openai:gpt-4.1"')), 'was not configured'],
    ['another judge', tree(action(), 'best(of: 2, judge: "other") { action a }'), 'was not configured'],
    [
      'a tool',
      tree('a (action):\ntool shell\nb (action):\ntask "x"', 'sequence { action a action b }'),
      'no tool',
    ],
    ['the answer key', tree('a (action):\ntask "{{colour}}"'), 'not something that a protocol can see'],
    ['its own examples', `${tree(action())}--- EXAMPLES ---\n{"input":{},"answer":"x"}`, 'of its own'],
    ['its own lessons', `${tree(action())}--- LESSONS ---\n{"zone":"golden","text":"x"}`, 'of its own'],
    ['many calls', tree(action(), 'vote(max: 99) { action a }'), 'may make 99 calls'],
    ['no call', tree('a (action):\non success: @answer = "red"'), 'asks no model'],
    [
      'a long idle loop',
      tree(
        `${action()}\nb (condition):\nwhen true`,
        'sequence { action a loop(max: 999999) { condition b } }',
      ),
      'more than 200 steps',
    ],
    ['a high cap', tree(action('max tokens 999999')), 'cap is too high'],
    ['a time-out', tree(action('timeout 1ms')), 'no time-out'],
    ['a doubling value', tree(action('on success: @answer = @answer + @answer')), 'without bound'],
    ['a nested expression', tree(action('weight len([[[[[[[task]]]]]]])')), 'brackets'],
    ['a function', tree(action('weight len(task.split("").map(x => task))')), 'no function'],
    ['a section', tree('a (action):\ntask "{{#input}}x{{/input}}"'), 'no sections'],
    ['a great length', tree(action(`# ${'x'.repeat(5000)}`)), 'longer than'],
  ])('with %s is refused before any call', async (_, text, problem) => {
    const study = await studyOf();
    expect(() => readTree(study, text)).toThrow(problem);
    expect(study.measurer.session.spent.calls).toBe(0);
  });

  test('is the same tree under other names', async () => {
    const study = await studyOf();
    const essence = (text) => essenceOf(readTree(study, text));
    const renamed = tree('b (action):\ntask "{{task}}"\nmodel "solver"', 'sequence { action b }');
    expect(essence(renamed)).toBe(essence(tree(action())));
    expect(essence(tree(action('temperature 1')))).not.toBe(essence(tree(action())));
  });

  test('may be the example that the proposer is shown', async () => {
    const example = /--- SYMBOLS[\s\S]*root = .*/.exec(LANGUAGE)[0];
    expect(readTree(await studyOf(), example).definitions).toHaveLength(3);
  });
});

describe('the search for failures', () => {
  test.each(['nearest', 'fixed'])('lets no row find itself among %s examples', async (pick) => {
    const copier = solver({ knows: (prompt, { text }) => prompt.split(text).length > 2 });
    const study = await studyOf(undefined, copier);
    const plain = plainAction(copier, study.view);
    const protocol = singleCall(study.learned, { ...plain, examples: { count: 4, pick } });
    const { traces, failures } = await findFailures(study, protocol, 9);
    expect(failures).toHaveLength(4);
    expect(traces.filter(({ expected, outcome }) => expected === 'blue' && outcome === 'correct')).toEqual(
      [],
    );
  });

  test('finds them when a library was learned from every training row', async () => {
    const copier = solver({ knows: (prompt, { text }) => prompt.split(text).length > 2 });
    const study = await studyOf(undefined, copier);
    const lessons = study.plan.training.map(({ task, instance }) => ({
      zone: 'golden',
      input: task.fields,
      answer: instance.colour,
      sources: [task.key],
    }));
    const action = { ...plainAction(copier, study.view), lessons: 200 };
    const { traces, failures } = await findFailures(study, singleCall({ examples: [], lessons }, action), 0);
    expect(failures).toHaveLength(4);
    expect(traces.filter(({ expected, outcome }) => expected === 'blue' && outcome === 'correct')).toEqual(
      [],
    );
  });

  test('is bounded when there are none', async () => {
    const study = await studyOf(colours({ rows: 1600 }), solver({ knows: () => true }));
    await findFailures(study, singleCall(study.learned, plainAction(study.models[0], study.view)), 0);
    expect(study.plan.training.length).toBeGreaterThan(240);
    expect(study.measurer.session.spent.calls).toBe(240);
  });
});

test('prompts stay small however long the rows are', async () => {
  const spec = colourSpec({ rows: 200 });
  const long = '長い文 '.repeat(600);
  const taskTemplate = `${long}\n{{n}} {{text}} ${long}`;
  const study = await studyOf(
    defineDomain({ ...spec, taskTemplate, critic: { onFailure: { WRONG: long } } }),
  );
  const task = `${long}{{task}}`;
  const protocol = singleCall(study.learned, { ...plainAction(study.models[0], study.view), task });
  const parent = { protocol, edit: long, scores: [] };
  const findings = await findFailures(study, protocol, 0);
  const briefs = [instructionBrief(parent, long, findings), treeBrief(study, parent, findings)];
  const repairs = [
    repairBrief('instruction', briefs[0], long, long),
    repairBrief('tree', '', `root = ${long}`, long),
  ];
  for (const brief of briefs) expect(brief.match(/^Critic: /gm)).toHaveLength(4);
  for (const brief of [...briefs, ...repairs])
    expect(Buffer.byteLength(brief)).toBeLessThanOrEqual(MOST_PROMPT_BYTES);
});
