import { canonicalJson, type Json, type JsonObject, own } from '../../core/json.ts';
import { pick, type Random, randomInteger, seededRandom, shuffled } from '../../core/random.ts';
import { embeddedJson } from '../answer/find-json.ts';
import { versionFunctions } from '../identity.ts';
import { malformed, PASSED, wrong } from '../rules/rule.ts';
import type { DomainSpec } from '../spec.ts';
import type { Instance, Verdict } from '../types.ts';
import { applyPatch } from './apply-patch.ts';

const WORDS =
  'amber birch cedar delta ember fjord grove heron iris jade kelp lotus maple north onyx pearl'.split(' ');
const ORDINALS = ['first', 'second', 'third'];

const TASK = `Write a JSON Patch (RFC 6902) that makes the changes below, in order. Reply with the JSON array of operations only.

Document: {{document}}

Changes:
{{#changes}}
- {{.}}
{{/changes}}`;

type Change = [request: string, operation: JsonObject];

/** Any five of these apply to any generated document, in any order. */
function possibleChanges(random: Random): Change[] {
  const word = pick(random, WORDS);
  const number = randomInteger(random, 10, 999);
  const index = randomInteger(random, 0, 2);
  const nth = ORDINALS[index];
  return [
    [`Set the name to "${word}".`, { op: 'replace', path: '/name', value: word }],
    [`Set the owner's quota to ${number}.`, { op: 'replace', path: '/owner/quota', value: number }],
    ['Give the owner a field "active" that is true.', { op: 'add', path: '/owner/active', value: true }],
    ['Delete the field "draft".', { op: 'remove', path: '/draft' }],
    [`Append "${word}" to the tags.`, { op: 'add', path: '/tags/-', value: word }],
    [`Insert "new" before the ${nth} tag.`, { op: 'add', path: `/tags/${index}`, value: 'new' }],
    [`Delete the ${nth} tag.`, { op: 'remove', path: `/tags/${index}` }],
    [
      `Set the port of the ${nth} host to ${number}.`,
      { op: 'replace', path: `/hosts/${index}/port`, value: number },
    ],
    [
      'Make the third host the first, keeping the others in order.',
      { op: 'move', from: '/hosts/2', path: '/hosts/0' },
    ],
    [
      'Rename the owner\'s field "team" to "group".',
      { op: 'move', from: '/owner/team', path: '/owner/group' },
    ],
    [
      `Copy the ${nth} host to a new top-level field "backup".`,
      { op: 'copy', from: `/hosts/${index}`, path: '/backup' },
    ],
    [
      `Set the limit named "read/write" to ${number}.`,
      { op: 'replace', path: '/limits/read~1write', value: number },
    ],
  ];
}

export function generateJsonPatchInstance(seed: number): Instance {
  const random = seededRandom('json-patch', seed);
  const words = shuffled(random, WORDS);
  const document = {
    name: `${words[0]}-${randomInteger(random, 1, 99)}`,
    draft: random() < 0.5,
    owner: { team: pick(random, WORDS), quota: randomInteger(random, 1, 9) },
    tags: words.slice(1, randomInteger(random, 5, 7)),
    hosts: words.slice(7, 10).map((host) => ({ host, port: randomInteger(random, 1024, 9999) })),
    limits: { 'read/write': randomInteger(random, 1, 9) },
  };
  const changes = shuffled(random, possibleChanges(random)).slice(0, randomInteger(random, 1, 5));
  const solution = changes.map(([, operation]) => operation);
  const target = own(applyPatch(document, solution), 'result') as Json;
  return { document, changes: changes.map(([request]) => request), target, solution };
}

function judgePatch(output: unknown, instance: Instance, judgeResult: (result: Json) => Verdict): Verdict {
  const patch = typeof output === 'string' ? embeddedJson(output, true) : output;
  if (!Array.isArray(patch)) return malformed('NOT_ARRAY', 'A patch is a JSON array of operations.');
  const applied = applyPatch(instance.document ?? null, patch);
  return 'error' in applied ? wrong('PATCH_ERROR', applied.error) : judgeResult(applied.result);
}

/** Whether the patch applies to `instance.document`. */
export function checkJsonPatch(output: unknown, instance: Instance): Verdict {
  return judgePatch(output, instance, () => PASSED);
}

/** Whether the patch turns `instance.document` into `instance.target`. */
export function verifyJsonPatch(output: unknown, instance: Instance): Verdict {
  const target = canonicalJson(instance.target);
  return judgePatch(output, instance, (result) =>
    canonicalJson(result) === target ? PASSED : wrong('WRONG_RESULT', `The patch should give ${target}.`),
  );
}

versionFunctions('json-patch/1', { checkJsonPatch, verifyJsonPatch });

export function createJsonPatchSpec(): DomainSpec {
  return {
    name: 'json-patch',
    description: 'Write the JSON Patch for changes that are asked for in words.',
    taskTemplate: TASK,
    maxTokens: 400,
    instanceGenerator: { type: 'function', name: 'generateJsonPatchInstance' },
    verifier: {
      type: 'composite',
      rules: [
        { type: 'array_entry', rules: [{ type: 'required_fields', fields: ['op', 'path'] }] },
        { type: 'function', name: 'checkJsonPatch', runtime: true },
        { type: 'function', name: 'verifyJsonPatch' },
      ],
    },
    slices: { easy: 'len(changes) == 1', medium: 'len(changes) <= 3', hard: 'true' },
    solutionRef: 'solution',
  };
}
