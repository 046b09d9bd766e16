import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { readTextFile } from '../../core/files.ts';
import { Settings } from './settings.ts';

/** The settings of PREPARE.md: how the loops run the evaluator and read its metric. */
export interface Preparation {
  text: string;
  command: string | undefined;
  prerequisite: string | undefined;
  /** A dotted path into JSON output. Without it, the last match of `metricPattern` counts. */
  metricKey: string | undefined;
  metricPattern: RegExp;
  expectedMs: number;
  repeats: number;
  cores: number | undefined;
  memoryGb: number | undefined;
}

function patternWithGroup(source: string): RegExp | undefined {
  try {
    const groups = (new RegExp(`${source}|`).exec('')?.length ?? 1) - 1;
    return groups > 0 ? new RegExp(source, 'gm') : undefined;
  } catch {
    return undefined;
  }
}

export function readPreparation(root: string): Preparation {
  const file = join(root, 'PREPARE.md');
  const text = existsSync(file) ? readTextFile(file) : '';
  const settings = new Settings('PREPARE.md', text);
  const command = settings.text('eval_command');
  const pattern = settings.read('metric_pattern', 'a regular expression with one group', patternWithGroup);
  return {
    text,
    command: command === 'replace-me' ? undefined : command,
    prerequisite: settings.text('prereq_command'),
    metricKey: settings.text('metric_key'),
    metricPattern: pattern ?? /^metric[ \t]*[:=][ \t]*(\S+)/gim,
    expectedMs: (settings.amount('eval_seconds') || 300) * 1000,
    repeats: settings.integer('eval_repeats', 1) ?? 1,
    cores: settings.amount('eval_cores') || undefined,
    memoryGb: settings.amount('eval_memory_gb') || undefined,
  };
}
