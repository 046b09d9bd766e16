import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { seededRandom, shuffled } from '../../src/core/random.ts';
import { type LabelledRow, linesOf } from './labelled.ts';
import { temporaryFolder } from './recorded.ts';

interface Recording {
  id: string;
  samples: [{ text: string; inputTokens: number; outputTokens: number }];
}

/** The Banking77 requests to which DeepSeek gave one of the labels, each with that answer, in a seeded order. */
export function bankingStream(order: number) {
  const rows = linesOf<LabelledRow>('banking77-answers', 'rows.jsonl');
  const recordings = linesOf<Recording>('banking77-answers', 'deepseek-v4.1-flash.jsonl');
  const samples = new Map(recordings.map(({ id, samples: [first] }) => [id, first]));
  const labels = new Map(rows.map(({ label }) => [label.toLowerCase(), label]));
  const requests = rows.flatMap(({ id, text }) => {
    const { text: reply = '', inputTokens = 0, outputTokens = 0 } = samples.get(id) ?? {};
    const answer = labels.get(reply.trim().toLowerCase());
    return answer === undefined ? [] : [{ text, answer, usage: { inputTokens, outputTokens } }];
  });
  return shuffled(seededRandom('stream', order), requests);
}

/** Writes a domain with no dataset, and returns its path. */
export function streamDomain(stream: readonly { answer: string }[], teacher: string): string {
  const values = [...new Set(stream.map(({ answer }) => answer))].sort();
  const rules = [
    { type: 'one_of', values },
    { type: 'agrees', model: teacher },
  ];
  const path = join(temporaryFolder(), 'domain.json');
  writeFileSync(path, JSON.stringify({ name: 'banking', taskTemplate: '{{text}}', verifier: { rules } }));
  return path;
}
