import assert from 'node:assert';
import { seededRandom } from '../../src/core/random.ts';
import { compileProtocol } from '../../src/engine/program.ts';
import {
  defineDomain,
  type GrowOptions,
  grow,
  type NamedModel,
  parseProtocol,
} from '../../src/entry/index.ts';

export const FRAUD_SHARE = 0.3;

/** `at` is a payment's hardness, from 0 to 1. A probe states both; otherwise they follow from its `q`. */
type Payment = { q: string; isFraud?: boolean; at?: number };

export function natureOf({ q, ...stated }: Payment): { isFraud: boolean; at: number } {
  const random = seededRandom('payment', q);
  return { isFraud: random() < FRAUD_SHARE, at: random(), ...stated };
}

export function payments(rows: number, salt = 'p') {
  const asked = Array.from({ length: rows }, (_, index) => ({ id: `${index}`, q: `${salt}${index}` }));
  return defineDomain({
    name: 'payments',
    dataset: { rows: asked.map((row) => ({ ...row, label: natureOf(row).isFraud ? 'fraud' : 'ok' })) },
    taskTemplate: 'Is this fraud or ok?\n{{q}}',
    verifier: {
      type: 'composite',
      rules: [
        { type: 'one_of', values: ['fraud', 'ok'] },
        { type: 'equals', fieldRef: 'label' },
      ],
    },
  });
}

/** Each is the share of payments, the easiest first, on which that holds. */
export interface Skill {
  /** It knows fraud, and it knows an honest payment. */
  finds?: number;
  clears?: number;
  /** It takes 100 ms, not 900. */
  quick?: number;
  /** It is wrong on this share of the easiest, so that its errors are not just those of a better model, and more. */
  slips?: number;
  /** 1 if it states a confidence, which falls from 1 to a half as payments get harder. */
  doubts?: number;
}

/** A model that always gives a payment the same answer. Each call costs `price` millionths of a dollar. */
export function screener(name: string, skill: Skill, price = 1) {
  const { finds = 1, clears = 1, quick = 1, slips = 0, doubts = 0 } = skill;
  const asked: string[] = [];
  const model: NamedModel = {
    name,
    source: 'simulated',
    ignoresPrompt: true,
    hasConfidences: doubts === 1,
    priceOf: () => price / 1e6,
    async call(_, context) {
      const payment = context?.instance?.fields as Payment;
      const { isFraud, at } = natureOf(payment);
      const knows = at >= slips && at < (isFraud ? finds : clears);
      asked.push(payment.q);
      const usage = { inputTokens: 0, outputTokens: 1 };
      return {
        text: knows === isFraud ? 'fraud' : 'ok',
        finish: 'stop',
        usage,
        confidence: 1 - at / 2,
        ms: at < quick ? 100 : 900,
      };
    },
  };
  return { ...model, asked };
}

export const callTo = (model: string) =>
  parseProtocol(
    `--- ACTIONS ---\nask (action):\n  task "{{task}}"\n  model "${model}"\n--- TREE ---\nroot = action ask\n`,
  );

export interface Truth {
  accuracy: number;
  recall: number;
  precision: number;
  quick: number;
}

/** A protocol's true rates. It is run on both classes between each two `edges`, where no model's answer changes. */
export async function truthOf(text: string, models: NamedModel[], edges: number[]): Promise<Truth> {
  const program = compileProtocol(parseProtocol(text), {
    domain: payments(1),
    model: (name) => models.find((model) => model.name === name) ?? assert.fail(`No model is named ${name}.`),
  });
  const fitted = [...text.matchAll(/confidence < ([\d.]+)/g)].map(([, under]) => 2 * (1 - Number(under)));
  const cuts = [...new Set([0, ...edges, ...fitted, 1])].sort((a, b) => a - b);
  const share = { right: 0, found: 0, flagged: 0, quick: 0 };
  for (const [index, high] of cuts.slice(1).entries()) {
    const low = cuts[index] ?? 0;
    for (const isFraud of [true, false]) {
      const weight = (high - low) * (isFraud ? FRAUD_SHARE : 1 - FRAUD_SHARE);
      const { answer, ms } = await program({
        key: `${low}${isFraud}`,
        fields: { q: 'probe', isFraud, at: (low + high) / 2 },
      });
      if (answer?.text === (isFraud ? 'fraud' : 'ok')) share.right += weight;
      if (answer?.text === 'fraud') share.flagged += weight;
      if (answer?.text === 'fraud' && isFraud) share.found += weight;
      if (ms <= 500) share.quick += weight;
    }
  }
  const { right, found, flagged, quick } = share;
  return { accuracy: right, recall: found / FRAUD_SHARE, precision: found / flagged, quick };
}

export interface World {
  /** Each model is dearer than the one before. */
  skills: Skill[];
  goal: Partial<GrowOptions>;
  /** The skill of the baseline's model, which no other protocol may use. It is the dearest of all. */
  baseline?: Skill;
  holds(truth: Truth): boolean;
}

/** Runs the whole search where the truth is known, and says whether a false certificate came of it. */
export async function growIn({ skills, goal, baseline, holds }: World, seed: number, rows: number) {
  const models = skills.map((skill, index) => screener(`m${index}`, skill, 1.5 ** index));
  const extraModels = baseline ? [screener('today', baseline, 100)] : [];
  const { certificate, text } = await grow({
    domain: payments(rows, `s${seed}-`),
    models,
    extraModels,
    baseline: baseline && callTo('today'),
    maxCallsPerTask: 3,
    student: false,
    store: false,
    seed,
    ...goal,
  });
  const certified = certificate?.certified === true;
  const edges = [...skills, baseline ?? {}].flatMap((skill) => Object.values(skill));
  const isFalse = certified && !holds(await truthOf(text ?? '', [...models, ...extraModels], edges));
  const isBaseline = text?.includes('model "today"') === true;
  return {
    opened: certificate !== null,
    certified,
    isFalse,
    isCheaper: certified && !isBaseline,
    read: certificate?.n ?? 0,
  };
}

const right = (share: number): Skill => ({ finds: share, clears: share });
/** The share of honest payments that are cleared, by a model that finds all fraud and has this precision. */
const clearing = (precision: number): Skill => ({
  clears: 1 - (FRAUD_SHARE * (1 / precision - 1)) / (1 - FRAUD_SHARE),
});

/** Each claim in a world where no protocol meets it, though one all but does, and in one where a dearer model does. */
export const WORLDS: Record<string, { under: World; over: World }> = Object.fromEntries(
  Object.entries({
    recall: {
      goal: { recall: { fraud: 0.8 } },
      holds: ({ recall }: Truth) => recall > 0.8,
      near: [{ finds: 0.78 }, { finds: 0.799 }],
      good: { finds: 0.92 },
    },
    precision: {
      goal: { precision: { fraud: 0.8 } },
      holds: ({ precision }: Truth) => precision > 0.8,
      near: [clearing(0.78), clearing(0.799)],
      good: clearing(0.92),
    },
    within: {
      goal: { within: 0.05 },
      baseline: { slips: 0.04 },
      holds: ({ accuracy }: Truth) => accuracy > 0.91,
      near: [right(0.89), right(0.909)],
      good: right(0.96),
    },
    latency: {
      goal: { latencyP95: 500 },
      holds: ({ quick }: Truth) => quick > 0.95,
      near: [{ quick: 0.94 }, { quick: 0.949 }],
      good: { quick: 0.99 },
    },
    // The best threshold for the first model gives a recall of 80% with a precision of 77.4%.
    'recall and precision, with a fitted threshold': {
      goal: { recall: { fraud: 0.8 }, precision: { fraud: 0.775 } },
      holds: ({ recall, precision }: Truth) => recall > 0.8 && precision > 0.775,
      near: [{ finds: 0.7, doubts: 1 }],
      good: { finds: 0.92 },
    },
  }).map(([name, { near, good, ...world }]) => [
    name,
    { under: { ...world, skills: near }, over: { ...world, skills: [...near, good] } },
  ]),
);
