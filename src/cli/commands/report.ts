import type { Command } from 'commander';
import { EXIT, print, printJson, runCommand } from '../io.ts';

export function addReport(program: Command): void {
  program
    .command('report')
    .description('rebuild the HTML report of a search from the store, with no model call')
    .argument('[run]', "a search's id, or the start of one (default: the newest)")
    .option('--out <file>', 'where to write it', 'report.html')
    .option('--store <folder>', 'the store that `grow` used (default: .espalier)')
    .option('--json', 'print the result as JSON')
    .action(
      (wanted: string | undefined, { out, store, json }: { out: string; store?: string; json?: boolean }) =>
        runCommand(async () => {
          const { writeReport } = await import('../../report/write.ts');
          const run = writeReport({ run: wanted, store, out });
          if (json) printJson({ run, report: out });
          else print(`Wrote ${out}, the report of run ${run}.`);
          return EXIT.done;
        }),
    );
}
