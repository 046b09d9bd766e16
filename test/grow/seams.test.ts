import { cpSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { plainAction } from '../../src/engine/plain-call.ts';
import { singleCall } from '../../src/grow/build.ts';
import { makePlan } from '../../src/grow/plan.ts';
import { Study } from '../../src/grow/study.ts';
import { artefactsOf, untaughtBy } from '../../src/protocol/artefacts.ts';
import { inSession } from '../../src/session/session.ts';
import { built } from '../support/cli.ts';
import { depotOf, project, promptOf } from '../support/parcels.ts';
import { quiz, solver } from '../support/worlds.ts';

const TOY_MOVE = `
import { singleCall } from '../build.js';
import { onEveryRow } from '../move.js';

export const manners = {
  name: 'manners',
  mostCalls: (plan) => onEveryRow(plan, 1000),
  async *propose({ findings: { plainCalls }, learned }) {
    const proposals = plainCalls.map((parent) => {
      const action = { ...parent.action, task: 'Please.\\n{{task}}' };
      return { protocol: singleCall(learned, action), edit: 'saying please', parent, action };
    });
    yield { proposals, activity: 'Trying manners', trial: 'race' };
  },
};`;

const TOY_CLAIM = `
import { HIT, MISS, shareClaim } from './claim.js';

export const shouting = ({ confidence }) => [
  shareClaim(0.6, confidence, {
    name: 'shouting',
    askedAs: 'shouting',
    describe: () => 'mostly answers in capitals',
    count: ({ result }) => (/^[A-Z]+$/.test(result.answer?.text) ? HIT : MISS),
  }),
];`;

/** A copy of the compiled product, with a file added beside each list, and its name added to that list. */
function productWith(additions) {
  const root = `${built('.')}-seams`;
  cpSync(built('.'), root, { recursive: true });
  onTestFinished(() => rmSync(root, { recursive: true }));
  for (const { folder, name, source, before } of additions) {
    writeFileSync(join(root, folder, `${name}.js`), source);
    const list = join(root, folder, 'index.js');
    const listed = readFileSync(list, 'utf8').replace(before, `${name}, $&`);
    writeFileSync(list, `import { ${name} } from './${name}.js';\n${listed}`);
  }
  return join(root, 'cli/espalier.js');
}

test('a move and a claim each take one file and one entry of a list', async () => {
  const binary = productWith([
    { folder: 'grow/moves', name: 'manners', source: TOY_MOVE, before: 'pilot,' },
    { folder: 'certify/claims', name: 'shouting', source: TOY_CLAIM, before: 'coverage,' },
  ]);
  // The plain call is always right, and cheapest. Only the new claim can make the new move's candidate win.
  const { cwd, server, cli } = await project((body) => {
    const prompt = promptOf(body);
    return prompt.startsWith('Please') ? depotOf(prompt).toUpperCase() : depotOf(prompt);
  });
  const line = 'grow domain.json --model openai:m --target 0.7';
  const extended = (words) =>
    execa(process.execPath, [binary, ...words.split(' ')], { cwd, env: server.env });

  const result = JSON.parse((await extended(`${line} --json`)).stdout);
  expect(result.ancestry.map(({ name }) => name)).toEqual(['one call to openai:m', 'saying please']);
  const { n, certified, claims } = result.certificate;
  expect(certified).toBe(true);
  expect(claims).toContainEqual(expect.objectContaining({ name: 'shouting', hits: n, passed: true }));
  const report = readFileSync(join(cwd, result.report), 'utf8');
  expect(report).toContain(
    'This protocol mostly answers in capitals and is right on at least 70% of distinct inputs',
  );
  expect(report).toContain('saying please');

  const refused = await extended('certify ask.bt --domain domain.json --model openai:m --target 0.7').catch(
    (error) => error,
  );
  expect(refused.stdout).toContain(
    'Not certified: the rows do not show that this protocol mostly answers in',
  );

  const [usual, more] = await Promise.all([cli, extended].map((run) => run(`${line} --dry-run --json`)));
  const { rows, most } = JSON.parse(usual.stdout);
  expect(JSON.parse(more.stdout).most.calls - most.calls).toBe(1000 * (rows.search + rows.sealed));
});

test('candidates that differ only in what they have learned are told apart', () => {
  const options = { domain: quiz(60), models: [solver('a', 1, 1)], target: 0.5, store: false };
  return inSession(options, async (session) => {
    const study = new Study(await makePlan(session, options));
    const action = { ...plainAction(study.models[0], study.view), examples: { count: 1, pick: 'fixed' } };
    for (const answer of ['x', 'y', 'x']) {
      const protocol = singleCall({ examples: [{ input: { q: 'q' }, answer }], lessons: [] }, action);
      study.admit({ protocol, edit: answer });
    }
    expect(study.candidates.map(({ edit }) => edit)).toEqual(['x', 'y']);
  });
});

test('an artefact names the rows that taught it, and can be had without them', () => {
  const lessons = [
    { zone: 'golden', text: 'One.', sources: ['a', 'b'] },
    { zone: 'golden', text: 'Two.', sources: ['c'] },
  ];
  expect(artefactsOf({ examples: [], lessons })).toMatchObject([
    { kind: 'lessons', sources: ['a', 'b', 'c'] },
  ]);
  expect(untaughtBy(new Set(['b']), { examples: [], lessons }).lessons).toEqual([lessons[1]]);
});
