import type { Command } from 'commander';
import { InputError } from '../../core/errors.ts';
import { formatPercent, formatSpend, plural } from '../../core/format.ts';
import { shellCommand } from '../../core/shell.ts';
import type { LearnResult } from '../../learn/learn.ts';
import { type TextOptionsOf, texts } from '../../session/option-kinds.ts';
import { LEARN, SPLIT } from '../../session/option-tables.ts';
import { declare } from '../flags.ts';
import { EXIT, note, print, printJson } from '../io.ts';
import { COMMAND_LINE, optionsFor } from '../options.ts';

const OPTIONS = {
  ...LEARN,
  // A second model is collected, so that its refusal can point to --distiller.
  model: texts(LEARN.model.help, { required: true, takes: '<model>' }),
  sealed: { ...SPLIT.sealed, help: 'as for grow; give both the same (default: 0.5)' },
  instances: { ...SPLIT.instances, help: 'as for grow; give both the same' },
  ...COMMAND_LINE,
};

type Flags = TextOptionsOf<typeof OPTIONS>;

function describe({ library, rows, correct, lessons, spent, evidence, agreesWith }: LearnResult): string[] {
  const share = (count: number) => `${count} (${formatPercent(count / rows.learned)})`;
  return [
    `Learned from ${plural(rows.learned, 'row')}; ${rows.earlier} earlier, ${rows.left} left.`,
    ...(rows.learned > 0
      ? [
          `${agreesWith ? `The same answer as ${agreesWith}` : 'Right'} while learning: ${share(correct.withLessons)} with the lessons so far, ${share(correct.without)} without (${evidence}).`,
        ]
      : []),
    `${library} holds ${lessons.golden} golden and ${plural(lessons.warning, 'warning lesson')} (${lessons.added} added, ${lessons.merged} merged, ${lessons.evicted} evicted).`,
    `This run spent ${formatSpend(spent)}.`,
  ];
}

function nextCommand(flags: Flags): string {
  const { domain, model, library, modelsFrom, sealed, instances, store } = flags;
  const carried = Object.entries({ library, 'models-from': modelsFrom, sealed, instances, store }).flatMap(
    ([flag, value]) => (value ? [`--${flag}`, `${value}`] : []),
  );
  return shellCommand(['espalier', 'grow', domain, '--model', ...model, '--target', '0.9', ...carried]);
}

async function learnCommand(flags: Flags, signal: AbortSignal): Promise<number> {
  const { learn } = await import('../../learn/learn.ts');
  const [model, ...others] = flags.model;
  if (model === undefined || others.length > 0) {
    throw new InputError('--model', 'one model learns at a time', 'Give a second one as --distiller.');
  }
  const result = await learn({ ...(await optionsFor(flags, signal)), model });
  const isDone = result.status === 'done';
  if (result.stop) note(`stopped: ${result.stop.message}`);
  if (flags.json) printJson(result);
  else print([...describe(result), ...(isDone ? [`Next: ${nextCommand(flags)}`] : [])].join('\n'));
  return isDone ? EXIT.done : EXIT.stopped;
}

export function addLearn(program: Command): void {
  const command = program.command('learn').description('build a library of lessons from training rows');
  declare(command, { options: OPTIONS, operand: 'domain', action: learnCommand });
}
