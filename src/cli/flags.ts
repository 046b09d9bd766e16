import { type Command, Option as Flag, InvalidArgumentError } from 'commander';
import { messageOf } from '../core/errors.ts';
import { flagOf, type Option, type OptionTable, type TextOptionsOf } from '../session/option-kinds.ts';
import { runCommand } from './io.ts';

/** An option's flags: its own, its `--no-` form, or one for each of its parts. */
function flagsFor(path: string, option: Option, isPart = false): Flag[] {
  const { help, helpIfFalse, takes, parse, choices, preset = choices?.[0], parts = {} } = option;
  const name = flagOf(path, option);
  const flags = Object.entries(parts).flatMap(([field, part]) => flagsFor(`${path}.${field}`, part, true));
  if (help !== undefined) {
    const flag = new Flag(
      takes ? `${name} ${takes}` : name,
      option.repeatable ? `${help}; repeatable` : help,
    );
    if (parse) flag.argParser(refusingAsUsage(parse));
    if (choices) flag.choices(choices);
    if (option.required && !isPart) flag.makeOptionMandatory();
    flags.push(flag.default(preset).conflicts([...(option.conflicts ?? [])]));
  }
  if (helpIfFalse !== undefined) flags.push(new Flag(name.replace('--', '--no-'), helpIfFalse));
  return flags;
}

const refusingAsUsage = (parse: NonNullable<Option['parse']>) => (text: string, earlier: unknown) => {
  try {
    return parse(text, earlier);
  } catch (error) {
    throw new InvalidArgumentError(messageOf(error));
  }
};

/** The options that a command's flags gave, under the library's names. */
function readFlags(command: Command, table: OptionTable, prefix = ''): object | undefined {
  const given = Object.entries(table).flatMap(([name, option]) => {
    const [flag] = flagsFor(prefix + name, option);
    const value = option.parts
      ? readFlags(command, option.parts, `${name}.`)
      : flag && command.getOptionValue(flag.attributeName());
    return value === undefined ? [] : [[name, value]];
  });
  return given.length > 0 ? Object.fromEntries(given) : undefined;
}

interface Declaration<Table> {
  options: Table;
  /** The option that is given without a flag. */
  operand?: keyof Table & string;
  /** Returns the exit code. It imports its work when it runs, which keeps `--help` quick. */
  action(options: TextOptionsOf<Table>, signal: AbortSignal): Promise<number>;
}

/** Gives a command a flag for each option that has help. */
export function declare<Table extends OptionTable>(
  command: Command,
  { options, operand, action }: Declaration<Table>,
): void {
  const { [operand ?? '']: positional, ...flagged } = options;
  if (positional?.takes) command.argument(positional.takes, positional.help);
  for (const [name, option] of Object.entries<Option>(flagged)) {
    for (const flag of flagsFor(name, option)) command.addOption(flag);
  }
  command.action(() => {
    const given = { ...readFlags(command, flagged), ...(operand && { [operand]: command.processedArgs[0] }) };
    return runCommand((signal) => action(given as TextOptionsOf<Table>, signal));
  });
}
