import type { Command } from 'commander';
import { InputError } from '../../core/errors.ts';
import { formatPercent, formatSpend, plural } from '../../core/format.ts';
import { shellCommand } from '../../core/shell.ts';
import type { LearnResult } from '../../learn/learn.ts';
import type { LearnOptions } from '../../session/options.ts';
import { addSharedFlags, collect, parseNumber, type SharedFlags } from '../flags.ts';
import { EXIT, note, print, printJson, runCommand } from '../io.ts';

interface LearnFlags
  extends SharedFlags,
    Pick<LearnOptions, 'library' | 'rows' | 'maxLessons' | 'lessonTokens' | 'sealed' | 'instances'> {
  model: [string, ...string[]];
  distiller?: string | false;
  constrain?: boolean;
}

function describe({ library, rows, correct, lessons, spent, evidence }: LearnResult): string[] {
  const share = (count: number) => `${count} (${formatPercent(count / rows.learned)})`;
  return [
    `Learned from ${plural(rows.learned, 'row')}; ${rows.earlier} earlier, ${rows.left} left.`,
    ...(rows.learned > 0
      ? [
          `Right while learning: ${share(correct.withLessons)} with the lessons so far, ${share(correct.without)} without (${evidence}).`,
        ]
      : []),
    `${library} holds ${lessons.golden} golden and ${plural(lessons.warning, 'warning lesson')} (${lessons.added} added, ${lessons.merged} merged, ${lessons.evicted} evicted).`,
    `This run spent ${formatSpend(spent)}.`,
  ];
}

function nextCommand(domain: string, flags: LearnFlags): string {
  const { model, library, modelsFrom, sealed, instances, store } = flags;
  const carried = Object.entries({ library, 'models-from': modelsFrom, sealed, instances, store }).flatMap(
    ([flag, value]) => (value ? [`--${flag}`, `${value}`] : []),
  );
  return shellCommand(['espalier', 'grow', domain, '--model', ...model, '--target', '0.9', ...carried]);
}

async function learnCommand(domain: string, flags: LearnFlags, signal: AbortSignal): Promise<number> {
  const { optionsFor } = await import('../options.ts');
  const { learn } = await import('../../learn/learn.ts');
  const [model, ...others] = flags.model;
  if (others.length > 0) {
    throw new InputError('--model', 'one model learns at a time', 'Give a second one as --distiller.');
  }
  const result = await learn({ ...(await optionsFor(flags, signal)), domain, model });
  const isDone = result.status === 'done';
  if (result.stop) note(`stopped: ${result.stop.message}`);
  if (flags.json) printJson(result);
  else print([...describe(result), ...(isDone ? [`Next: ${nextCommand(domain, flags)}`] : [])].join('\n'));
  return isDone ? EXIT.done : EXIT.stopped;
}

export function addLearn(program: Command): void {
  const command = program
    .command('learn')
    .description('build a library of lessons from training rows')
    .argument('<domain>', 'a domain file, or preset:NAME')
    .requiredOption('--model <model>', 'provider:name of the model that answers', collect)
    .option('--library <file>', 'the library to create, or to go on with', 'lessons.yaml')
    .option('--distiller <model>', 'the model that words general advice (default: --model)')
    .option('--no-distiller', 'make every lesson in code')
    .option('--rows <n>', 'learn from at most n training rows in all', parseNumber)
    .option('--max-lessons <n>', 'evict the least useful beyond this (default: 1000)', parseNumber)
    .option('--lesson-tokens <n>', 'the most tokens of lessons in a prompt (default: 200)', parseNumber)
    .option('--constrain', "hold answers to the domain's labels or schema")
    .option('--sealed <share>', 'as for grow; give both the same (default: 0.5)', parseNumber)
    .option('--instances <n>', 'as for grow; give both the same', parseNumber);
  addSharedFlags(command).action((domain: string, flags: LearnFlags) =>
    runCommand((signal) => learnCommand(domain, flags, signal)),
  );
}
