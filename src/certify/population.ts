import type { Population } from '../domain/sampling.ts';

interface Words {
  /** What a claim is a share of. Traffic needs no word: "90% of the time" says it. */
  unit?: string;
  /** What one trial is. */
  trial: 'row' | 'group';
  caveat?: string;
}

const WORDS: Record<Population, Words> = {
  distinct: { unit: 'distinct inputs', trial: 'row' },
  traffic: { trial: 'row' },
  groups: {
    unit: 'inputs from new groups',
    trial: 'group',
    caveat:
      'Each sealed group was tested on one row, picked at random, so small groups count as much as large ones.',
  },
  newest: {
    unit: 'inputs like the newest',
    trial: 'row',
    caveat: 'The sealed rows are the newest. Inputs that go on changing may do worse.',
  },
};

export const wordsFor = (population: Population = 'distinct'): Words => WORDS[population];
