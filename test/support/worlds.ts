import assert from 'node:assert';
import { seededRandom } from '../../src/core/random.ts';
import type { Domain } from '../../src/domain/types.ts';
import { compileProtocol } from '../../src/engine/program.ts';
import { defineDomain, grow, parseProtocol } from '../../src/entry/index.ts';
import { simulatedModel } from '../../src/entry/testing.ts';

/** `at` sets a question's hardness. */
type Question = { q: string; at?: number };

export const answerTo = ({ q }: Question) => `a-${q}`;

/** A fixed number in [0, 1) for each question, from which a test makes some harder than others. */
export const hardness = ({ q }: Question) => seededRandom('hardness', q)();

/** `rows` questions whose answers a simulated model can work out. */
export function quiz(rows: number, { salt = 'q', ...spec } = {}) {
  const questions = Array.from({ length: rows }, (_, index) => ({ id: `${index}`, q: `${salt}${index}` }));
  return defineDomain({
    name: 'quiz',
    dataset: { rows: questions.map((row) => ({ ...row, a: answerTo(row) })) },
    taskTemplate: 'Answer this.\n{{q}}',
    verifier: { type: 'composite', rules: [{ type: 'equals', fieldRef: 'a' }] },
    ...spec,
  });
}

/** A simulated model of a quiz, whose every call costs `price` millionths of a dollar. Prompt edits are off. */
export function solver(
  name: string,
  accuracy: number | ((fields: Question) => number),
  price: number,
  options = {},
) {
  const tokens = { input: 0, output: 1 };
  return {
    ...simulatedModel({
      name,
      answer: answerTo,
      accuracy,
      tokens,
      price: { input: 0, output: price },
      ...options,
    }),
    ignoresPrompt: true,
  };
}

/**
 * Grows a protocol in a world where its true accuracy is known, and says whether a false certificate came of it.
 * Each model either knows a question or does not, and all go wrong alike, on nested sets of questions. So no vote or
 * cascade can beat the best model, and a protocol's true accuracy follows from running it once at each hardness.
 */
export async function growAmong(accuracies: number[], target: number, seed: number, rows: number | Domain) {
  const models = accuracies.map((accuracy, index) =>
    solver(`m${index}`, (fields) => Number((fields.at ?? hardness(fields)) < accuracy), 1.5 ** index, {
      wrong: () => 'wrong',
    }),
  );
  const result = await grow({
    domain: typeof rows === 'number' ? quiz(rows, { salt: `s${seed}-` }) : rows,
    models,
    target,
    store: false,
    seed,
    maxCallsPerTask: 3,
  });
  if (result.status !== 'certified')
    return { certified: false, opened: result.certificate !== null, isFalse: false };

  const edges = [0, ...accuracies.toSorted()];
  const program = compileProtocol(parseProtocol(result.text), {
    domain: quiz(1),
    model: (name) => models.find((model) => model.name === name) ?? assert.fail(`No model is named ${name}.`),
  });
  let truth = 0;
  for (const [index, low] of edges.entries()) {
    const { answer } = await program({ key: `${index}`, fields: { q: 'probe', at: low } });
    if (answer?.text === 'a-probe') truth += (edges[index + 1] ?? 1) - low;
  }
  return { certified: true, opened: true, isFalse: truth <= target };
}
