import { existsSync, realpathSync } from 'node:fs';
import { isAbsolute, join, relative, resolve, sep } from 'node:path';
import { InputError } from '../../core/errors.ts';
import { fileError, readTextFile, writeFileAtomic } from '../../core/files.ts';
import { ensureLines, LOCAL_FILES } from '../git/checkout.ts';
import { unlistedModels } from '../project/models.ts';
import { parseProgram } from '../project/program.ts';
import {
  GUIDE,
  type Objective,
  type Plan,
  prepareText,
  programText,
  SKILL,
  SKILL_FILE,
  starterProtocol,
} from '../project/templates.ts';
import { LEDGER_FILE, LEDGER_HEADER } from '../state/ledger.ts';
import type { Context, Report } from './context.ts';

interface BootstrapFlags {
  goal?: string;
  editable?: string[];
  evalCommand?: string;
  lowerIsBetter?: boolean;
  domain?: string;
  model?: string[];
  target?: number;
  minimize?: Exclude<Objective, 'accuracy'>;
}

const PROTOCOL_FILE = 'protocol.bt';
const DEFAULT_TARGET = 0.95;

/** Every contributor must find the file in their own clone. */
function projectPath(context: Context, path: string, flag: string): string {
  let inside: string;
  try {
    inside = relative(context.root, realpathSync(resolve(context.host.cwd, path)));
  } catch (error) {
    throw fileError(path, error);
  }
  if (inside.split(sep)[0] !== '..' && !isAbsolute(inside)) return inside.split(sep).join('/');
  throw new InputError(
    flag,
    `${path} is outside the repository`,
    'Copy it in, with the files that it names.',
  );
}

function checkFlags(flags: BootstrapFlags): void {
  const stray = flags.domain
    ? (flags.evalCommand !== undefined && '--eval-command') || (flags.lowerIsBetter && '--lower-is-better')
    : (flags.model && '--model') ||
      (flags.target !== undefined && '--target') ||
      (flags.minimize && '--minimize');
  if (stray)
    throw new InputError(
      stray,
      `it has no use ${flags.domain ? 'with' : 'without'} --domain`,
      'Leave it out.',
    );
  const settings = [flags.evalCommand, flags.domain, ...(flags.editable ?? []), ...(flags.model ?? [])];
  const broken = settings.find((value) => value?.includes('\n'));
  if (broken)
    throw new InputError(JSON.stringify(broken), 'a setting must fit on one line', 'Remove the line break.');
}

async function protocolPlan(context: Context, flags: BootstrapFlags): Promise<Plan['protocol']> {
  if (flags.domain === undefined) return undefined;
  if (!flags.model)
    throw new InputError('--model', 'a protocol project needs a model', 'Pass --model PROVIDER:NAME.');
  const { loadDomain } = await import('../../domain/load.ts');
  const preset = flags.domain.startsWith('preset:');
  const domain = preset ? flags.domain : projectPath(context, flags.domain, '--domain');
  await (await loadDomain(preset ? domain : join(context.root, domain))).instances(1);
  const models = flags.model.map((model) =>
    model.replace(/(?<=^recorded:).+/, (file) => projectPath(context, file, '--model')),
  );
  const objective = flags.minimize ?? 'accuracy';
  return { file: PROTOCOL_FILE, domain, models, target: flags.target ?? DEFAULT_TARGET, objective };
}

async function filesFor(context: Context, plan: Plan): Promise<[name: string, text: string][]> {
  const program = programText(plan);
  parseProgram(program);
  const files: [string, string][] = [
    ['PROGRAM.md', program],
    ['PREPARE.md', prepareText(plan)],
    ['POLYRESEARCH.md', GUIDE],
    [LEDGER_FILE, LEDGER_HEADER],
    [SKILL_FILE, SKILL],
  ];
  const model = plan.protocol?.models[0];
  if (!plan.protocol || model === undefined) return files;
  const existing = join(context.root, PROTOCOL_FILE);
  const protocol = existsSync(existing) ? readTextFile(existing) : starterProtocol(model);
  const [unlisted] = unlistedModels(protocol, plan.protocol);
  if (unlisted) throw new InputError(PROTOCOL_FILE, `it names the model ${unlisted}`, 'Add that to --model.');
  return [...files, [PROTOCOL_FILE, protocol]];
}

/** Never replaces a file, and commits nothing: the maintainer reads the project before it starts. */
export async function bootstrap(context: Context, flags: BootstrapFlags): Promise<Report> {
  checkFlags(flags);
  const plan: Plan = {
    lead: context.login,
    mainBranch: (await context.git.branch()) ?? 'main',
    goal: flags.goal,
    editable: flags.editable ?? [],
    evalCommand: flags.evalCommand,
    lowerIsBetter: flags.lowerIsBetter === true,
    protocol: await protocolPlan(context, flags),
  };
  const files = await filesFor(context, plan);
  const issuesWereOff = !(await context.forge.repository()).hasIssues;
  if (issuesWereOff) await context.forge.enableIssues();
  const fresh = files.filter(([name]) => !existsSync(join(context.root, name)));
  if (!context.dryRun) for (const [name, text] of fresh) writeFileAtomic(join(context.root, name), text);
  const ignored = plan.protocol ? [...LOCAL_FILES, '.espalier/'] : LOCAL_FILES;
  const written = fresh.map(([name]) => name);
  const kept = files.map(([name]) => name).filter((name) => !written.includes(name));
  if (ensureLines(join(context.root, '.gitignore'), ignored, !context.dryRun)) written.push('.gitignore');
  const unfinished = fresh.filter(([, text]) => text.includes('replace-me')).map(([name]) => name);
  const lines = [
    written.length > 0 && `Wrote ${written.join(', ')}.`,
    kept.length > 0 && `Kept ${kept.join(', ')} unchanged.`,
    issuesWereOff && `Turned issues on in ${context.address.repo}.`,
    unfinished.length > 0 && `Fill in each replace-me in ${unfinished.join(' and ')}.`,
    written.includes('PROGRAM.md') &&
      'If strangers can comment here, set auto_approve: false in PROGRAM.md, or their changes are merged unread.',
    'Commit and push the files, then run `polyresearch lead`.',
  ];
  return { json: { written, kept, turned_issues_on: issuesWereOff }, text: lines.filter(Boolean).join('\n') };
}
