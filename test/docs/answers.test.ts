import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { defineDomain } from '../../src/domain/define.ts';

const page = readFileSync(new URL('../../docs/answers.md', import.meta.url), 'utf8');
const examples = page
  .split('\n## ')[0]
  .split('\n')
  .filter((line) => line.startsWith('| `'))
  .map((line) => line.split('|').map((cell) => cell.trim().replaceAll('`', '')));

test('each example that opens the page on answers gets its verdict', () => {
  expect(examples.length).toBeGreaterThan(5);
  for (const [, rule, reply, output, key, verdict] of examples) {
    const values = parse(rule).one_of;
    const compares = { type: values ? 'equals' : rule, fieldRef: 'key' };
    const domain = defineDomain({
      verifier: { rules: [compares, ...(values ? [{ type: 'one_of', values }] : [])] },
    });
    const answer = domain.read(reply);
    const { passed, malformed } = domain.grade(answer, { key });
    expect([reply, passed ? 'right' : malformed ? 'malformed' : 'wrong']).toEqual([reply, verdict]);
    if (output) expect(answer.value).toBe(output);
  }
});
