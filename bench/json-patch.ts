// Checks the JSON Patch preset's verifier against the public RFC 6902 cases.
import { readFileSync } from 'node:fs';
import type { Json } from '../src/core/json.ts';
import { createDomainJsEscapeHatches } from '../src/entry/nursery.ts';
import { benchData } from './support/data.ts';

interface Case {
  doc: Json;
  patch: Json;
  expected?: Json;
  error?: string;
  comment?: string;
  disabled?: boolean;
}

const { checkJsonPatch, verifyJsonPatch } = createDomainJsEscapeHatches();

function agrees({ doc: document, patch, expected = null, error }: Case): boolean {
  if (error !== undefined) return checkJsonPatch(patch, { document }).code === 'PATCH_ERROR';
  const passes = (target: Json) => verifyJsonPatch(patch, { document, target }).passed;
  return passes(expected) && !passes([expected]);
}

const cases = ['tests.json', 'spec_tests.json']
  .flatMap((file): Case[] => JSON.parse(readFileSync(benchData('json-patch-tests', file), 'utf8')))
  .filter((each) => !each.disabled);
const misses = cases.filter((each) => !agrees(each));
const failing = cases.filter((each) => each.error !== undefined).length;

for (const miss of misses) console.log(`Disagrees: ${miss.comment ?? JSON.stringify(miss.patch)}`);
console.log(
  `${cases.length - misses.length} of ${cases.length} enabled cases agree (${cases.length - failing} with a result, ${failing} that must fail).`,
);
process.exitCode = misses.length > 0 ? 1 : 0;
