import { randomInteger, seededRandom } from '../../src/core/random.ts';
import { defineDomain, grow, parseProtocol, run } from '../../src/entry/index.ts';
import { scriptedModel } from '../../src/entry/testing.ts';

const KINDS = 30;
const LABELS = ['north', 'south', 'east'];

export interface GateWorld {
  /** Each kind of message has its usual key with a chance between these two. */
  purity: [low: number, high: number];
  /** How often the model gives the key. Without it, the model is a noisy teacher, and its answers are the keys. */
  accuracy?: number;
}

const textOf = (kind: number) => seededRandom('kind', kind)().toString(36).slice(2);
const labelAt = (place: number) => LABELS[place % LABELS.length] as string;

/**
 * Grows a student and its gate on traffic of a few kinds of message, and says whether a false certificate came of it.
 * A protocol treats all messages of a kind alike, so its true score follows from running it once on each kind.
 */
export async function growGate(
  { purity: [low, high], accuracy }: GateWorld,
  target: number,
  seed: number,
  count: number,
) {
  const random = seededRandom('gate world', seed);
  const purityOf = (kind: number) => low + ((high - low) * kind) / (KINDS - 1);
  const keyOf = (kind: number, luck: number) => labelAt(kind + Number(luck >= purityOf(kind)));
  const rows = Array.from({ length: count }, (_, id) => {
    const kind = randomInteger(random, 0, KINDS - 1);
    return { id, kind, text: `${textOf(kind)} ${seed}`, key: keyOf(kind, random()) };
  });
  const replying = scriptedModel(
    (_, context) => {
      const { kind = 0, key = '' } = rows[Number(context?.instance?.id)] ?? {};
      const luck = seededRandom('model', context?.instance?.key ?? '', context?.draw ?? 0)();
      return accuracy === undefined ? keyOf(kind, luck) : luck < accuracy ? key : 'west';
    },
    { name: 'model', price: { input: 1, output: 1 } },
  );
  const rule =
    accuracy === undefined
      ? { type: 'agrees' as const, model: 'model' }
      : { type: 'equals' as const, fieldRef: 'key' };
  const domain = defineDomain({
    taskTemplate: '{{text}}',
    dataset: { rows, repeats: 'traffic' },
    verifier: { rules: [rule] },
  });
  const shared = { domain, models: [{ ...replying, ignoresPrompt: true }], store: false as const };
  const { status, text, certificate } = await grow({ ...shared, target, seed, maxCallsPerTask: 1 });
  if (status !== 'certified')
    return { certified: false, opened: certificate !== null, isFalse: false, local: 0 };

  const input = Array.from({ length: KINDS }, (_, kind) => ({ id: 0, text: `${textOf(kind)} ${seed}` }));
  let [truth, local] = [0, 0];
  for await (const { index: kind, by, output } of run({ ...shared, protocol: parseProtocol(text), input })) {
    const own =
      output === labelAt(kind) ? purityOf(kind) : output === labelAt(kind + 1) ? 1 - purityOf(kind) : 0;
    truth += (by === 'student' ? own : (accuracy ?? 1)) / KINDS;
    local += Number(by === 'student') / KINDS;
  }
  return { certified: true, opened: true, isFalse: truth <= target, local };
}
