import { pick, seededRandom } from '../../src/core/random.ts';
import { defineDomain } from '../../src/entry/index.ts';
import { scriptedModel } from '../../src/entry/testing.ts';

/** A toy task that a student can partly learn: most messages name their topic by a word, and the rest do not. */
const CUES: Record<string, string[]> = {
  billing: ['invoice', 'refund', 'charge'],
  delivery: ['parcel', 'courier', 'tracking'],
  account: ['password', 'login', 'profile'],
};
const FILLER = 'please help today about my the problem again thanks urgent hello'.split(' ');
export const TOPICS = Object.keys(CUES);

export interface Message {
  id: string;
  text: string;
  topic: string;
}

/** In a share `vague` of them, nothing tells the topic. */
export function messages(count: number, { vague = 0.2, seed = 0 } = {}): Message[] {
  const random = seededRandom('messages', seed);
  return Array.from({ length: count }, (_, index) => {
    const topic = pick(random, TOPICS);
    const words = Array.from({ length: 4 }, () => pick(random, FILLER));
    const cue = random() < vague ? [] : [pick(random, CUES[topic] ?? [])];
    return { id: `m${seed}-${index}`, text: [...words, ...cue, `#${seed}-${index}`].join(' '), topic };
  });
}

export const MESSAGE_SPEC = {
  name: 'messages',
  taskTemplate: 'Which topic?\n{{text}}',
  verifier: {
    rules: [
      { type: 'one_of' as const, values: TOPICS },
      { type: 'equals' as const, fieldRef: 'topic' },
    ],
  },
};

export const messageDomain = (rows: readonly Message[]) =>
  defineDomain({ ...MESSAGE_SPEC, dataset: { rows: rows.map((row) => ({ ...row })) } });

/** A live model that knows every message's topic, and keeps the requests that it gets. */
export function oracle(rows: readonly Message[], name = 'oracle') {
  const topics = new Map(rows.map(({ text, topic }) => [text, topic]));
  const asked: { text: string; prompt: string }[] = [];
  const model = scriptedModel(
    (request, context) => {
      const text = String(context?.instance?.fields.text);
      asked.push({ text, prompt: request.messages.map(({ content }) => content).join('\n') });
      return topics.get(text) ?? 'billing';
    },
    { name, price: { input: 1, output: 1 } },
  );
  return { ...model, asked };
}
