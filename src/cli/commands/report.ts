import type { Command } from 'commander';
import { EXIT, print, printJson, runCommand } from '../io.ts';

interface Flags {
  out: string;
  export?: string;
  store?: string;
  json?: boolean;
}

export function addReport(program: Command): void {
  program
    .command('report')
    .description('write the HTML report of a search or a server from the store, with no model call')
    .argument('[run]', "a search's id, the start of one, or a served name (default: the newest)")
    .option('--out <file>', 'where to write it', 'report.html')
    .option(
      '--export <file>',
      'also write the search rows, or the audited requests, to this .csv, .xlsx or .jsonl file',
    )
    .option('--store <folder>', 'the store that `grow` or `serve` used (default: .espalier)')
    .option('--json', 'print the result as JSON')
    .action((wanted: string | undefined, { json, ...files }: Flags) =>
      runCommand(async () => {
        const { writeReport } = await import('../../report/write.ts');
        const { prepareExport } = await import('../../measure/export.ts');
        const { out, export: rows } = files;
        if (rows !== undefined) await prepareExport(rows);
        const run = writeReport({ run: wanted, ...files });
        if (json) printJson({ run, report: out, export: rows });
        else print(`Wrote ${out}, the report of run ${run}${rows === undefined ? '' : `, and ${rows}`}.`);
        return EXIT.done;
      }),
    );
}
