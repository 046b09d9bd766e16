import { readFileSync } from 'node:fs';
import { expect, it, onTestFinished, vi } from 'vitest';
import manifest from '../../package.json' with { type: 'json' };
import { ALL_OPTIONS } from '../../src/session/check-options.ts';
import { depotOf, numberIn, project, promptOf, protocolText, wrongDepotOf } from '../support/parcels.ts';
import { keysOf, pin } from './pin.ts';
import { programs } from './programs.ts';

/** Types leave no trace at run time, so the names are read from the source. */
function exportsIn(source) {
  const lists = [...source.matchAll(/^export (type )?\{([^}]*)\} from/gm)];
  expect(lists.length, 'an entry point only lists names from other files').toBe(
    source.match(/^export /gm).length,
  );
  return lists.flatMap(([, type = '', names]) =>
    names.match(/\w[^,]*\w/g).map((name) => type + name.replace(/\w+ as /, '')),
  );
}

function usageOf(command, parent = '') {
  const path = `${parent}${command.name()}`;
  const operands = command.registeredArguments.map(
    (each) => ` ${each.required ? each.name() : `[${each.name()}]`}${each.variadic ? '...' : ''}`,
  );
  const flags = command.options.map(({ flags, mandatory, argChoices, defaultValue }) =>
    [
      `${path} ${flags}`,
      mandatory && 'required',
      argChoices?.join('|'),
      defaultValue !== undefined && `default ${JSON.stringify(defaultValue)}`,
    ]
      .filter(Boolean)
      .join('; '),
  );
  return [
    path + operands.join(''),
    ...flags,
    ...command.commands.flatMap((each) => usageOf(each, `${path} `)),
  ];
}

function replyTo(prompt) {
  if (prompt.startsWith('Subtract')) return '0';
  return (numberIn(prompt) % 4 ? depotOf : wrongDepotOf)(prompt) ?? 'none';
}

/** Runs a command in this process, which saves loading the library for each. */
async function jsonOf(line, cwd) {
  const home = process.cwd();
  const [stdout, stderr] = [process.stdout, process.stderr].map((stream) =>
    vi.spyOn(stream, 'write').mockReturnValue(true),
  );
  try {
    process.chdir(cwd);
    await programs[0].parseAsync([...line.split(' '), '--json'], { from: 'user' });
    expect(process.exitCode, stderr.mock.calls.join('')).toBe(line.includes('--budget') ? 3 : 0);
    return JSON.parse(stdout.mock.calls.join(''));
  } finally {
    process.chdir(home);
    vi.restoreAllMocks();
  }
}

it('keeps the exports of every entry point', async () => {
  const lines = Object.entries(manifest.exports).flatMap(([entry, file]) => {
    const source = readFileSync(file.replace('dist', 'src').replace(/js$/, 'ts'), 'utf8');
    return exportsIn(source).map((name) => `espalier${entry.slice(1)}: ${name}`);
  });
  await pin(lines, 'exports.txt');
});

it('keeps the commands and flags of both binaries', async () => {
  expect(programs.map((program) => program.name())).toEqual(Object.keys(manifest.bin));
  await pin(
    programs.flatMap((program) => usageOf(program)),
    'flags.txt',
  );
});

it('keeps the options of the functions that call models', () => pin(ALL_OPTIONS.keys(), 'options.txt'));

it('keeps the keys of --json', async () => {
  const { cwd, server } = await project((body) => replyTo(promptOf(body)), {
    'new.jsonl': '{"id": 1, "text": "parcel-1."}\n',
    'more.jsonl': '{"text": "A new one."}\n',
    'quit.bt': protocolText('abstain'),
    'countdown.mjs': readFileSync('test/fixtures/release-1/countdown.mjs'),
  });
  for (const [name, value] of Object.entries(server.env)) vi.stubEnv(name, value);
  onTestFinished(() => vi.unstubAllEnvs());
  const on = 'ask.bt --domain domain.json --model openai:m';
  const commands = {
    'check DOMAIN': 'check domain.json',
    'check PROTOCOL': 'check ask.bt',
    grow: 'grow domain.json --model openai:m --target 0.5',
    'grow --dry-run': 'grow domain.json --model openai:m --target 0.5 --dry-run',
    'grow --steps': 'grow domain.json --model openai:m --target 0.5 --steps 9 --chain-target 0.5',
    'grow --proposer': 'grow domain.json --model openai:m --target 0.9 --proposer openai:m --no-certify',
    'grow, stopped': 'grow domain.json --model openai:m --target 0.5 --store new --budget-calls 0',
    report: 'report',
    eval: `eval ${on}`,
    certify: `certify ${on} --target 0.5`,
    run: `run ${on} --input new.jsonl`,
    'run, unanswered': 'run quit.bt --domain domain.json --input new.jsonl',
    'run, a chain': 'run ask.bt --domain countdown.mjs --model openai:m --start n=1',
    prune: 'prune --older-than 1d',
    init: 'init --from rows.csv',
    label: 'label domain.json --input more.jsonl --count 1 --out sheet.csv',
    learn: 'learn domain.json --model openai:m --no-distiller',
  };
  const lines = [];
  for (const [name, line] of Object.entries(commands)) {
    const added = keysOf(await jsonOf(line, cwd), `${name}: `);
    // A variant is pinned by what it adds to its plain command.
    lines.push(
      ...added.filter(
        (key) =>
          !lines.includes(key.replace(/^(\w+)(?: --steps| --proposer|, unanswered|, stopped):/, '$1:')),
      ),
    );
  }
  await pin(lines, 'json-keys.txt');
});
