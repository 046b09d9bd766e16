import type { Command } from 'commander';
import { messageOf } from '../../core/errors.ts';
import { namingSettingsAs } from '../../core/settings.ts';
import type { TextOptionsOf } from '../../session/option-kinds.ts';
import { SHARED } from '../../session/option-tables.ts';
import { declare } from '../flags.ts';
import { EXIT, endWhenReaderLeaves, note } from '../io.ts';
import { COMMAND_LINE, optionsFor } from '../options.ts';

const OPTIONS = { store: SHARED.store, modelsFrom: COMMAND_LINE.modelsFrom };

type Flags = TextOptionsOf<typeof OPTIONS>;

async function mcpCommand(flags: Flags, signal: AbortSignal): Promise<number> {
  const { reserveStdout, serveTools } = await import('../../serve/mcp/stdio.ts');
  const { reportOnGrowth } = await import('../../report/write.ts');
  endWhenReaderLeaves();
  const output = reserveStdout();
  const { store, findModel } = await optionsFor(flags, signal);
  if (process.stdin.isTTY)
    note('Waiting for an MCP client on stdin. Put `espalier mcp` in the settings of one.');
  await serveTools(
    {
      store,
      findModel,
      report: (result, out) => reportOnGrowth(result, { out, store }),
      onFault: (error) => note(`error: ${messageOf(error)}`),
    },
    output,
    signal,
  );
  return EXIT.done;
}

export function addMcp(program: Command): void {
  const command = program
    .command('mcp')
    .description('offer check, eval, run and grow as MCP tools over stdio');
  declare(command, {
    options: OPTIONS,
    // An MCP client gives its settings as the library's options.
    action: (flags, signal) => namingSettingsAs('options', () => mcpCommand(flags, signal)),
  });
}
