import { readFileSync } from 'node:fs';
import { parse } from 'csv-parse/sync';
import { benchData } from './data.ts';

export type BankingRow = { text: string; category: string };

export function bankingRows(file: 'train.csv' | 'test.csv'): BankingRow[] {
  return parse<BankingRow>(readFileSync(benchData('banking77', file)), { columns: true });
}
