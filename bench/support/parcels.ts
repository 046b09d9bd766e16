import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const DEPOTS = ['north', 'south', 'east'];

const scratch = mkdtempSync(join(tmpdir(), 'espalier-bench-'));
process.on('exit', () => rmSync(scratch, { recursive: true, force: true }));

export const depotOf = (parcel: number) => DEPOTS[parcel % DEPOTS.length];

/** The number of the last parcel that a prompt names. */
export const parcelIn = (prompt: string) => Number([...prompt.matchAll(/parcel-(\d+)/g)].at(-1)?.[1]);

/** A toy task, to exercise mechanics: `domain.json`, `taught.json`, `rows.csv` and `ask.bt` in a folder that is removed at exit. */
export function parcelProject(rows: number): string {
  const folder = mkdtempSync(join(scratch, 'project-'));
  const domain = {
    dataset: { path: 'rows.csv' },
    taskTemplate: 'Which depot takes {{text}}?',
    verifier: { rules: [{ type: 'equals', fieldRef: 'depot' }] },
  };
  const lines = Array.from({ length: rows }, (_, row) => `${row},parcel-${row},${depotOf(row)}\n`);
  writeFileSync(join(folder, 'domain.json'), JSON.stringify(domain));
  const verifier = { rules: [{ type: 'agrees', model: 'openai:m' }] };
  writeFileSync(join(folder, 'taught.json'), JSON.stringify({ ...domain, verifier }));
  writeFileSync(join(folder, 'rows.csv'), `id,text,depot\n${lines.join('')}`);
  writeFileSync(
    join(folder, 'ask.bt'),
    '--- ACTIONS ---\nask (action):\n  task "{{task}}"\n--- TREE ---\nroot = action ask\n',
  );
  return folder;
}
