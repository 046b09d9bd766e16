import type { Command } from 'commander';
import { plural } from '../../core/format.ts';
import type { Inspection } from '../../operations/inspect.ts';
import { EXIT, note, print, printJson, runCommand } from '../io.ts';

function describe(file: string, found: Inspection): string {
  if (found.kind === 'protocol') {
    const models = found.models.map((name) => name ?? 'the --model').join(', ') || 'no model';
    return `${file} is a valid protocol. One answer takes at most ${plural(found.worstCaseCalls, 'call')}, to ${models}.`;
  }
  const { search, sealed, duplicates } = found.rows;
  const repeats = duplicates > 0 ? ` (${duplicates} more repeat an input)` : '';
  return [
    `${file} is a valid domain, with ${plural(search, 'row')} to search and learn from, and ${plural(sealed, 'sealed row')} to certify on${repeats}.`,
    `Protocols see ${found.visible.join(', ')}, and have ${found.hasChecks ? 'rules' : 'no rule'} to check their answers with.`,
  ].join('\n');
}

export function addCheck(program: Command): void {
  program
    .command('check')
    .description('validate a protocol or a domain, with no model call')
    .argument('<file>', 'a .bt file, a domain file, or preset:NAME')
    .option('--domain <domain>', 'also check that the protocol fits this domain')
    .option('--library <file>', 'with --domain: the lessons for a protocol that carries none')
    .option('--json', 'print the result as JSON')
    .action((file: string, flags: { domain?: string; library?: string; json?: boolean }) =>
      runCommand(async () => {
        const { inspect } = await import('../../operations/inspect.ts');
        const found = await inspect(file, flags.domain, flags.library);
        for (const warning of found.warnings) note(`warning: ${warning}`);
        if (flags.json) printJson(found);
        else print(describe(file, found));
        return EXIT.done;
      }),
    );
}
