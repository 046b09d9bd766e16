import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { InputError } from '../../src/core/errors.ts';
import { defineDomain } from '../../src/domain/define.ts';
import { loadDomain } from '../../src/domain/load.ts';

const folder = mkdtempSync(join(tmpdir(), 'espalier-domain-'));
afterAll(() => rmSync(folder, { recursive: true }));

function file(name, text) {
  writeFileSync(join(folder, name), text);
  return join(folder, name);
}

const YAML = `name: intents
dataset: { path: rows.csv }
taskTemplate: "Intent of: {{text}}"
verifier:
  type: composite
  rules:
    - { type: equals, fieldRef: intent }
`;
const RULE = '{ type: equals, fieldRef: intent }';
file('rows.csv', 'Text,Intent\nhello,greet\nhello,Greet\nbye,007\n');
const instancesOf = async (text) => (await loadDomain(file('domain.yaml', text))).instances(0);

test('reads the dataset beside the file, and only when asked', async () => {
  expect(await instancesOf(YAML)).toHaveLength(3);
  const domain = await loadDomain(file('absent.yaml', YAML.replace('rows.csv', 'absent.csv')));
  expect(domain.render({ text: '{{intent}}', intent: 'x' })).toBe('Intent of: {{intent}}');
  await expect(domain.instances(0)).rejects.toThrow('absent.csv: there is no such file');
});

test('reads a domain whose lines end in CR', async () => {
  expect(await instancesOf(YAML.replaceAll('\n', '\r'))).toHaveLength(3);
});

async function savedAs(form, yaml) {
  file(`${form}.csv`, 'text,intent\ncafé,réglé\n'.normalize(form));
  const domain = await loadDomain(file('form.yaml', yaml.replace('rows', form).normalize(form)));
  const [row] = await domain.instances(0);
  return { hash: domain.hash, row, prompt: domain.render(domain.fieldsOf({ text: 'thé'.normalize(form) })) };
}

test('files saved as NFD give the same hash, rows and prompts', async () => {
  const yaml = YAML.replace('Intent of', 'Catégorie');
  expect(await savedAs('NFD', yaml)).toEqual(await savedAs('NFC', yaml));
});

test.each([
  `${YAML}normalize: exact`,
  `${YAML}normalize: python`,
  `${YAML}    - { type: code_exec, script: f() }`,
])('code and exact comparisons keep every code point', async (yaml) => {
  const { row, prompt } = await savedAs('NFD', yaml);
  expect([row.intent, prompt]).toEqual(['réglé'.normalize('NFD'), 'Intent of: thé'.normalize('NFD')]);
});

test('keeps a label such as 007 in YAML', async () => {
  const domain = await loadDomain(file('labels.yaml', `${YAML}    - { type: one_of, values: [greet, 007] }`));
  expect(domain.labels).toEqual(['greet', '007']);
});

test.each([
  ['taskTemplate', 'taskTemplat', /line 3, at taskTemplat: unknown key.*mean `taskTemplate`/],
  ['type: equals', 'type: equal', /line 7, at verifier.rules\[0\].type: unknown type `equal`.*mean `equals`/],
  ['fieldRef', 'fieldref', /line 7.*mean `fieldRef`/],
  ['type: equals, ', '', /line 7.*`type` is missing/],
  [', fieldRef: intent', '', /line 7.*nothing to compare/],
  ['fieldRef: intent', 'fieldRef: intnt', /line 7.*no column `intnt`.*mean `Intent`/],
  ['{{text}}', '{{txt}}', /line 3.*no column `txt`/],
  ['{{text}}', '{{text', /line 3.*cannot read the template/],
  ['{{text}}', '{text}', /line 3.*names no field/],
  ['"Intent of: {{text}}"', '{{text}}', /line 3.*expected text.*in quotes/],
  ['"Intent of: {{text}}"', 'Intent of: x', /line 3, column \d+/],
  ['{ path: rows.csv }', 'rows.csv', /line 2.*dataset: \{ path: rows.csv \}/],
  ['name: intents', 'normalize: pyton', /line 1.*mean `python`/],
  ['name: intents', 'normalize: [trim, { extract: "(" }]', /line 1.*regular expression/],
  ['name: intents', 'name:', /line 1.*Fill it in/],
  ['name: intents', 'name:\u00a0intents', /line 1.*no-break spaces/],
  ['name: intents', '```yaml', /line 1.*Delete the two/],
  ['name: intents', 'maxTokens: 0', /line 1.*at least 1/],
  ['name: intents', 'type: chain', /line 1.*needs the key `chain`/],
  ['name: intents', 'slices: { long: "size > 3" }', /line 1.*no column `size`/],
  [RULE, '{ type: regex }', /line 7.*`pattern` is missing/],
  [RULE, '{ type: function, name: f }', /line 7.*no function `f`/],
  [RULE, '{ type: predicate, predicate: "output == answer" }', /line 7.*instance.answer/],
  [RULE, '{ type: predicate, predicate: "xs.every(x => x > 0)" }', /line 7.*no column `xs`.*`output.xs`/],
  [RULE, '{ type: json_schema, schema: { typ: object } }', /line 7.*no valid JSON Schema/],
  [`\n    - ${RULE}`, ' []', /line 4.*no rule/],
  [YAML, '', /a domain is a map/],
])('names the place and the remedy when %j becomes %j', async (from, to, message) => {
  const error = await instancesOf(YAML.replace(from, to)).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(InputError);
  expect(error.message).toMatch(message);
  expect(error.place).toContain('domain.yaml');
});

test('reports blank and conflicting labels together, by line', async () => {
  file('bad.csv', 'text,intent\na,x\nb,\na,y\n');
  await expect(instancesOf(YAML.replace('rows.csv', 'bad.csv'))).rejects.toThrow(
    /line 3: `intent` is blank.*line 4: `intent` is "y", but the same input has "x" at .*line 2/s,
  );
});

test('loads a module with its functions, and stops when the generator runs dry', async () => {
  const module = `export const jsEscapeHatch = { make: (seed, { kinds }) => ({ task: seed % kinds }), even: (output) => output % 2 === 0 };
    export default { instanceGenerator: { name: 'make', parameters: { kinds: 3 } }, verifier: { rules: [{ type: 'function', name: 'even' }] } };`;
  const domain = await loadDomain(file('domain.mjs', module));
  expect(await domain.instances(10)).toEqual([{ task: 0 }, { task: 1 }, { task: 2 }]);
  expect(domain.grade(domain.read('3'), { task: 0 }).passed).toBe(false);
  await expect(loadDomain(file('empty.mjs', 'export const a = 1;'))).rejects.toThrow('exports no domain');
});

test('the hash follows prompts, rules and functions, and not rows', () => {
  const spec = { verifier: { rules: [{ type: 'function', name: 'f' }] } };
  const hash = (more, f = () => true) => defineDomain({ ...spec, ...more }, { jsEscapeHatch: { f } }).hash;
  expect(hash({ dataset: { rows: [{ task: 1 }] }, description: 'x' })).toBe(hash({}));
  const others = [
    hash({}, () => false),
    hash({ taskTemplate: '{{a}}' }),
    hash({ normalize: (text) => text }),
    hash({ maxTokens: 5 }),
  ];
  expect(new Set([hash({}), ...others]).size).toBe(5);
});

test('control characters in a name reach no output', () => {
  expect(defineDomain({ name: 'a\u001b[2J\nb\u202e' }).name).toBe('a [2J b');
});
