import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { defineDomain } from '../../src/domain/define.ts';
import type { RuleSpec } from '../../src/domain/spec.ts';
import type { Domain } from '../../src/domain/types.ts';
import { withPrice } from '../../src/model/prices.ts';
import { resolveModel } from '../../src/model/resolve.ts';
import type { NamedModel, Price } from '../../src/model/types.ts';
import { inSession } from '../../src/session/session.ts';
import { CACHE } from '../peers/installed.ts';
import { benchData } from './data.ts';
import { temporaryFolder } from './recorded.ts';

export const EMBEDDER = 'local:Xenova/all-MiniLM-L6-v2';
/** Embeddings are made once, and kept here. */
export const EMBEDDING_STORE = join(CACHE, 'embeddings');

type Folder = 'banking77-answers' | 'misinfo' | 'mmlu-pro';
export type LabelledRow = Record<'id' | 'text' | 'label', string>;

export function linesOf<Line>(folder: Folder, file: string): Line[] {
  const text = readFileSync(benchData(folder, file), 'utf8');
  return text
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
}

/** The split hashes the visible fields, so another name for the text's field gives another split. */
export function domainOf(
  name: string,
  rows: readonly (LabelledRow & { logged?: string })[],
  split: number,
  rule: RuleSpec = { type: 'equals', fieldRef: 'label' },
): Domain {
  const values = [...new Set(rows.map(({ label }) => label))];
  return defineDomain({
    name,
    dataset: {
      rows: rows.map(({ id, text, label, logged }) => ({
        id,
        ...(rule.type === 'agrees' ? { logged } : { label }),
        [`text${split}`]: text,
      })),
    },
    taskTemplate: `{{text${split}}}`,
    verifier: {
      rules: [{ type: 'one_of', values }, rule],
    },
  });
}

/** A model's recorded answers at a declared price. `usage` stands in for token counts that were not recorded. */
export async function recorded(
  folder: Folder,
  name: string,
  price: Price,
  usage?: { inputTokens: number; outputTokens: number },
): Promise<NamedModel> {
  const model = await resolveModel(`recorded:${benchData(folder, `${name}.jsonl`)}`);
  const call: NamedModel['call'] = async (request, context) => {
    const reply = await model.call(request, context);
    return usage ? { ...reply, usage } : reply;
  };
  return withPrice({ ...model, name, call }, price);
}

export function embedAll(rows: readonly LabelledRow[], store: string): Promise<Float32Array[]> {
  return inSession({ store }, async (session) => {
    const embedder = await session.embedder(EMBEDDER);
    const vectors = [];
    for (const { text } of rows) vectors.push((await embedder.embed(text)).vector);
    return vectors;
  });
}

/** A store that holds the embeddings and nothing else, so that no earlier look or draw counts. */
export function freshStore(): string {
  const store = temporaryFolder();
  cpSync(EMBEDDING_STORE, store, { recursive: true });
  return store;
}
