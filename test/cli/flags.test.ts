import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { Command } from 'commander';
import { expect, it } from 'vitest';
import { declare } from '../../src/cli/flags.ts';
import { namingSettingsAs, settingName } from '../../src/core/settings.ts';
import * as option from '../../src/session/option-kinds.ts';
import { OPERATIONS } from '../../src/session/option-tables.ts';
import { scratch } from '../support/cli.ts';

const TOY = {
  file: option.path('the operand'),
  topShare: option.share('a share'),
  floors: option.byName(option.share(), 'LABEL=P')('a share for a label', { takes: '<label=p>' }),
  polish: option.toggle(undefined, { helpIfFalse: 'do not polish' }),
  limit: option.group({ rows: option.count('a part') }, { fits: () => true, words: 'rows' }),
  onDone: option.callback(),
};

async function optionsFrom(line) {
  let given;
  const command = new Command().exitOverride().configureOutput({ writeErr() {} });
  const action = async (options) => {
    given = options;
    return 0;
  };
  declare(command, { options: TOY, operand: 'file', action });
  await command.parseAsync(line.split(' '), { from: 'user' });
  return given;
}

it('reads each entry of a table from the flag that its name gives', async () => {
  expect(
    await optionsFrom('f --top-share 0.5 --floors a=0.9 --floors b=c=0.8 --no-polish --limit-rows 3'),
  ).toEqual({
    file: 'f',
    topShare: 0.5,
    floors: { a: 0.9, 'b=c': 0.8 },
    polish: false,
    limit: { rows: 3 },
  });
  await expect(optionsFrom('f --floors 0.9')).rejects.toThrow('Write it as LABEL=P.');
  await expect(optionsFrom('f --floors a=90%')).rejects.toThrow('For 90%, write 0.9.');
  await expect(optionsFrom('f --on-done')).rejects.toThrow('unknown option');
});

it('names settings as flags only within a command, even while other work runs', async () => {
  const later = () => setImmediate().then(() => settingName('--min-coverage'));
  expect(await Promise.all([namingSettingsAs('flags', later), later()])).toEqual([
    '--min-coverage',
    'minCoverage',
  ]);
});

it("ships every option's doc comment, so that editors show it", () => {
  const folder = scratch();
  const flags = ['--noCheck', '--emitDeclarationOnly', '--outDir', folder];
  spawnSync(process.execPath, ['node_modules/typescript/bin/tsc', ...flags]);
  const declarations = readFileSync(join(folder, 'session/option-tables.d.ts'), 'utf8');
  const shipped = declarations.slice(declarations.indexOf('const OPERATIONS'));
  const documented = [...shipped.matchAll(/\*\/\n {8}(\w+):/g)].map(([, name]) => name);
  expect(documented.sort()).toEqual(Object.values(OPERATIONS).flatMap(Object.keys).sort());
});
