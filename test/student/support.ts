import { pick, seededRandom } from '../../src/core/random.ts';

export const TOPICS = {
  billing: ['invoice', 'refund', 'charge', 'payment'],
  login: ['password', 'account', 'locked', 'username'],
  shipping: ['parcel', 'courier', 'delivery', 'tracking'],
};
const FILLER = 'please help my the today again urgent thanks with about'.split(' ');

export function unit(values) {
  const length = Math.hypot(...values);
  return Float32Array.from(values, (value) => value / length);
}

/** Rows whose words and vector both tell the topic. A share `vague` of them tell nothing. */
export function topicRows(count, seed, vague = 0) {
  const random = seededRandom(seed);
  const names = Object.keys(TOPICS);
  return Array.from({ length: count }, () => {
    const label = pick(random, names);
    const isClear = random() >= vague;
    const words = [FILLER, isClear ? TOPICS[label] : FILLER, FILLER].map((list) => pick(random, list));
    const signal = (index) => (isClear && index === names.indexOf(label) ? 2 : 0);
    const vector = unit(Array.from({ length: 13 }, (_, index) => signal(index) + random()));
    return { input: { fields: { text: words.join(' ') }, vector }, labels: [label] };
  });
}

export const textRow = (text, ...labels) => ({ input: { fields: { text } }, labels });

export const accuracy = (rows, answers) =>
  rows.filter(({ labels }, index) => labels.toSorted().join() === answers[index].labels.toSorted().join())
    .length / rows.length;
