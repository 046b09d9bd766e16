import { readFileSync } from 'node:fs';
import { parse } from 'csv-parse/sync';
import { asText, type JsonObject } from '../../src/core/json.ts';
import { seededRandom, shuffled } from '../../src/core/random.ts';
import { defineDomain } from '../../src/domain/define.ts';
import type { Domain } from '../../src/domain/types.ts';
import { type Row, splitDomain } from '../../src/measure/split.ts';
import { benchData } from '../support/data.ts';
import { trips } from './trips.ts';
import type { Brief } from './types.ts';

const ROWS = 320;
const INTENTS = 8;
/** Of the rows that are measured, about 60 are held out and 24 validate. The unsealed ones among the rest train. */
export const SPLIT = { instances: 84, sealed: 0.72 };

interface Definition extends Pick<Brief, 'instruction' | 'outputs' | 'maxTokens'> {
  domain: Domain;
  /** A peer's output fields, as the text that the domain grades. */
  textOf(outputs: JsonObject): string;
}

export interface LiveTask extends Definition {
  training: Row[];
  validation: Row[];
  heldOut: Row[];
}

// Each library says in its own way what form the answer takes. Ours has it after the instruction, in the template.

function banking(): Definition {
  const all: { text: string; category: string }[] = parse(readFileSync(benchData('banking77', 'train.csv')), {
    columns: true,
  });
  const random = seededRandom('banking77');
  const labels = shuffled(random, [...new Set(all.map(({ category }) => category))].sort()).slice(0, INTENTS);
  const rows = shuffled(
    random,
    all.filter(({ category }) => labels.includes(category)),
  )
    .slice(0, ROWS)
    .map(({ text, category }) => ({ message: text.trim(), intent: category }));
  const instruction = "Classify the bank customer's message by its intent.";
  const maxTokens = 32;
  const domain = defineDomain({
    name: 'banking77',
    dataset: { rows },
    taskTemplate: `${instruction} Reply with one of: ${labels.join(', ')}.\n\nMessage: {{message}}`,
    maxTokens,
    verifier: {
      rules: [
        { type: 'one_of', values: labels },
        { type: 'equals', fieldRef: 'intent' },
      ],
    },
  });
  const textOf = ({ intent }: JsonObject) => asText(intent ?? '');
  return { domain, instruction, outputs: [{ name: 'intent', labels }], maxTokens, textOf };
}

function travel(): Definition {
  const instruction = 'Extract the city where the trip starts and the city where it ends.';
  const fields = ['origin', 'destination'];
  const maxTokens = 40;
  const schema = {
    type: 'object',
    properties: { origin: { type: 'string' }, destination: { type: 'string' } },
    required: fields,
    additionalProperties: false,
  };
  const domain = defineDomain({
    name: 'trips',
    dataset: { rows: trips(ROWS) },
    taskTemplate: `${instruction} Reply with a JSON object with the keys origin and destination.\n\nMessage: {{message}}`,
    maxTokens,
    verifier: {
      rules: [
        { type: 'json_schema', schema },
        { type: 'fields', fields },
      ],
    },
  });
  return {
    domain,
    instruction,
    outputs: fields.map((name) => ({ name })),
    maxTokens,
    textOf: JSON.stringify,
  };
}

export const TASKS = new Map([
  ['banking77', banking],
  ['trips', travel],
]);

/** The rows fall as `grow` splits them, so that every arm trains, validates and is tested on the same ones. */
export async function withSplit(definition: Definition): Promise<LiveTask> {
  const { sealed, search, training } = await splitDomain(definition.domain, SPLIT);
  return {
    ...definition,
    training,
    validation: search.filter((row) => !training.includes(row)),
    heldOut: sealed,
  };
}
