import { seededRandom } from '../../src/core/random.ts';
import { defineDomain } from '../../src/entry/index.ts';
import { answerTo } from './worlds.ts';

// Quizzes whose rows are not independent and distinct. In each, the hardness `at` of a row to come is under any
// accuracy up to 0.92 with just that chance, as `growAmong` needs.

const STOCK_MESSAGES = 8;
const STOCK_SHARE = 0.08;
const LARGEST_CUSTOMER = 8;

function quizOf(questions: { q: string; at: number }[], settings: object) {
  const rows = questions.map((row) => ({ ...row, a: answerTo(row) }));
  return defineDomain({
    dataset: { rows, ...settings },
    taskTemplate: 'Answer this.\n{{q}}',
    visible: ['at'],
    verifier: { rules: [{ type: 'equals', fieldRef: 'a' }] },
  });
}

/** A log of requests, in which a few stock messages recur that no model can answer. */
export function trafficLog(seed: number, requests: number, settings: object = { repeats: 'traffic' }) {
  const random = seededRandom('traffic', seed);
  const questions = Array.from({ length: requests }, (_, index) => {
    const at = random();
    if (at < 1 - STOCK_SHARE) return { q: `s${seed}-${index}`, at };
    return { q: `s${seed}-stock${Math.floor(random() * STOCK_MESSAGES)}`, at: 0.96 };
  });
  return quizOf(questions, settings);
}

/** Customers of different sizes, all of whose rows are equally hard. */
export function customerRows(seed: number, customers: number, settings: object = { group: 'customer' }) {
  const random = seededRandom('customers', seed);
  const questions = Array.from({ length: customers }, (_, index) => {
    const [customer, at] = [`s${seed}-${index}`, random()];
    const length = Math.ceil(random() * LARGEST_CUSTOMER);
    return Array.from({ length }, (_, row) => ({ q: `${customer}-${row}`, at, customer }));
  });
  return quizOf(questions.flat(), settings);
}
