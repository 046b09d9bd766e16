import { describe, expect, test } from 'vitest';
import { defineDomain } from '../../src/domain/define.ts';
import { loadDomain } from '../../src/domain/load.ts';
import {
  createDomainFromSpec,
  createDomainJsEscapeHatches,
  DOMAIN_DEFAULTS,
} from '../../src/entry/nursery.ts';

const hatches = createDomainJsEscapeHatches();

describe.each(Object.keys(DOMAIN_DEFAULTS))('preset:%s', (name) => {
  test('gives thousands of distinct instances in every slice', async () => {
    const domain = await loadDomain(`preset:${name}`);
    const instances = await domain.instances(2000);
    expect(new Set(instances.map(domain.render)).size).toBe(2000);
    expect(new Set(instances.map(domain.routeOf))).toEqual(new Set(domain.slices.map((slice) => slice.name)));
    expect(domain.visible).not.toContain('solution');
  });

  test("passes each instance's solution, and not its neighbour's", async () => {
    const domain = await loadDomain(`preset:${name}`);
    const instances = await domain.instances(60);
    const answers = instances.map((instance) =>
      domain.read(`\`\`\`\n${domain.solutionOf(instance)}\n\`\`\``),
    );
    for (const [index, instance] of instances.entries()) {
      expect(domain.grade(answers[index], instance)).toEqual({ passed: true });
      expect(domain.check(answers[index], domain.fieldsOf(instance))).toEqual({ passed: true });
    }
    const lucky = instances.filter((instance, index) => domain.grade(answers.at(index - 1), instance).passed);
    expect(lucky.length).toBeLessThan(10);
    expect(domain.check(domain.read('No idea'), instances[0]).passed).toBe(false);
  });

  test('works through createDomainFromSpec', async () => {
    const domain = createDomainFromSpec(DOMAIN_DEFAULTS[name], { jsEscapeHatch: hatches });
    const instance = domain.generateInstance(7);
    expect(domain.verify(instance.solution, instance).passed).toBe(true);
    expect(domain.verify('', instance).passed).toBe(false);
  });
});

// A change here outdates every certificate for that preset.
test.each([
  ['hanoi', 'dba1b8a447b2bf064aa0c09e08298532'],
  ['json-patch', '6f9237191b7d6bbf263304d6f1896bec'],
  ['protocol-repair', '17cc203f7a863cdec63b18c3503c2e05'],
  ['fact-graph', '8ed46bd4cb0c40e649c2f0917925d225'],
  ['humaneval', '28db543f18960595d42074e182f57010'],
])('preset:%s keeps its hash, also as the base of a module', async (name, hash) => {
  expect((await loadDomain(`preset:${name}`)).hash).toBe(hash);
  expect(defineDomain({ ...DOMAIN_DEFAULTS[name] }, { jsEscapeHatch: hatches }).hash).toBe(hash);
});

test('the verifiers take a reply as well as its JSON', () => {
  const [step, patch] = [hatches.generateHanoiInstance(1), hatches.generateJsonPatchInstance(1)];
  expect(hatches.verifyHanoiMove(JSON.stringify(step.solution), step).passed).toBe(true);
  expect(hatches.verifyJsonPatch(JSON.stringify(patch.solution), patch).passed).toBe(true);
});

test('an unknown preset gets a suggestion', async () => {
  await expect(loadDomain('preset:hanio')).rejects.toThrow('Did you mean `hanoi`?');
});

describe('hanoi', async () => {
  const domain = await loadDomain('preset:hanoi');
  const reply = (move, next_state) => domain.read(JSON.stringify({ move, next_state }));

  test.each([1, 4, 7])("solves %i disks in the fewest moves, by the prompt's strategy", (disks) => {
    const start = domain.chain.start({ disks });
    let steps = 0;
    for (let state = start; state; steps++) {
      const answer = domain.read(domain.solutionOf(state));
      const [disk, from, to] = answer.value.move;
      expect(disk === 1).toBe(state.previousMove?.[0] !== 1);
      if (disk === 1) expect(to).toBe((from + (disks % 2 === 0 ? 1 : 2)) % 3);
      state = domain.chain.next(state, answer);
    }
    expect([steps, domain.chain.length(start)]).toEqual([2 ** disks - 1, 2 ** disks - 1]);
  });

  test('generates the states that the chain goes through', () => {
    const states = [];
    for (let state = domain.chain.start({ disks: 5 }); state; ) {
      states.push(state);
      state = domain.chain.next(state, domain.read(domain.solutionOf(state)));
    }
    for (let seed = 0; seed < 50; seed++)
      expect(states).toContainEqual(hatches.generateHanoiInstance(seed, { disks: 5 }));
  });

  test('checks legality at run time, and optimality only in grading', () => {
    const state = domain.chain.start({ disks: 2 });
    const detour = reply([1, 0, 2], [[2], [], [1]]);
    expect(domain.check(detour, state).passed).toBe(true);
    expect(domain.grade(detour, state).code).toBe('NOT_OPTIMAL');
    expect(domain.check(reply([1, 0, 1], [[2], [], [1]]), state).code).toBe('STATE_MISMATCH');
    expect(() => domain.chain.next(state, reply([2, 0, 1], [[1], [2], []]))).toThrow('not on top');
    expect(() => domain.chain.start({ disk: 3 })).toThrow('Did you mean `disks`?');
    expect(() => domain.chain.start({ disks: 0 })).toThrow('from 1 to 30');
  });
});

describe('json-patch', () => {
  const check = (...patch) => hatches.checkJsonPatch(patch, { document: { list: [1] } });

  test('reaches no prototype', () => {
    expect(check({ op: 'add', path: '/__proto__/polluted', value: 1 }).code).toBe('PATCH_ERROR');
    expect(check({ op: 'copy', from: '/constructor', path: '/a' }).code).toBe('PATCH_ERROR');
    expect(check({ op: 'replace', path: '/list/length', value: 0 }).code).toBe('PATCH_ERROR');
    const target = JSON.parse('{"__proto__":{"a":1}}');
    const patch = [{ op: 'add', path: '/__proto__', value: { a: 1 } }];
    expect(hatches.verifyJsonPatch(patch, { document: {}, target }).passed).toBe(true);
  });

  test('refuses a patch that doubles the document again and again', () => {
    const copies = Array.from({ length: 50 }, (_, index) => ({ op: 'copy', from: '', path: `/${index}` }));
    expect(check(...copies).message).toContain('too large');
  });
});

test('every protocol to repair is broken, and a valid rewrite is not a repair', () => {
  for (let seed = 0; seed < 300; seed++)
    expect(hatches.generateBtSpecRepairInstance(seed).error).toMatch(/line \d+/);
  const instance = hatches.generateBtSpecRepairInstance(1);
  const rewritten = instance.solution.replace('{{task}}', 'other');
  expect(hatches.verifyBtSpecStructure(rewritten, instance).code).toBe('WRONG_STRUCTURE');
});
