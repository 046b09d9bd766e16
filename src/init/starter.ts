import { seededRandom, shuffled } from '../core/random.ts';
import type { Source } from './source.ts';

const ITEMS = [
  'lamp',
  'kettle',
  'backpack',
  'keyboard',
  'jacket',
  'blender',
  'monitor',
  'tent',
  'camera',
  'chair',
];
/** `_` stands for an item. None holds a comma or a quote, so each is a CSV cell as it is. */
const PATTERNS = {
  delivery: [
    'When will my _ be delivered?',
    'The _ I ordered last week has not arrived.',
    'Can you send me the tracking number for my _?',
    'Please ship the _ to my office instead.',
    'The courier left my _ at the wrong address.',
    'Is express delivery available for the _?',
    'My _ has been in transit for nine days.',
  ],
  refund: [
    'I would like a refund for the _.',
    'Please give me my money back for the _.',
    'I returned the _ and have not been refunded.',
    'You charged me twice for the _ so please pay one back.',
    'I changed my mind about the _ and want to be reimbursed.',
    'How long does the refund for my _ take?',
    'Cancel the _ and return the payment to my card.',
  ],
  repair: [
    'My _ is broken. Can you repair it?',
    'Can someone fix my _?',
    'A part came off my _ and needs to be put back.',
    'Where do I send the _ to have it mended?',
    'Does the warranty cover repairs to my _?',
    'I damaged the _ and need a technician to look at it.',
    'How much would it cost to get my _ fixed?',
  ],
};

/** Generated support messages, the same ones each time, as rows and as the text of a CSV file. */
export function starterSource(): Source {
  const all = Object.entries(PATTERNS).flatMap(([intent, patterns]) =>
    patterns.flatMap((pattern) => ITEMS.map((item) => ({ message: pattern.replace('_', item), intent }))),
  );
  const rows = shuffled(seededRandom('starter'), all);
  const content = `message,intent\n${rows.map((row) => `${row.message},${row.intent}\n`).join('')}`;
  return { records: rows.map((row) => ({ row, place: 'the starter' })), notes: [], content };
}
