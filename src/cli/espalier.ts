#!/usr/bin/env node
import { Command } from 'commander';
import { VERSION } from '../core/version.ts';
import { addCertify } from './commands/certify.ts';
import { addCheck } from './commands/check.ts';
import { addEval } from './commands/eval.ts';
import { addGrow } from './commands/grow.ts';
import { addInit } from './commands/init.ts';
import { addLabel } from './commands/label.ts';
import { addLearn } from './commands/learn.ts';
import { addMcp } from './commands/mcp.ts';
import { addPrune } from './commands/prune.ts';
import { addReport } from './commands/report.ts';
import { addResearch } from './commands/research/commands.ts';
import { addRun } from './commands/run.ts';
import { addServe } from './commands/serve.ts';
import { addWorker } from './commands/worker.ts';
import { EXIT, surviveClosedPipes } from './io.ts';

// Command files only declare flags. Each imports its work when it runs, which keeps `--help` quick.
const program = new Command('espalier')
  .description('Grow the cheapest LLM protocol that meets a reliability target, certify it, and run it.')
  .version(VERSION)
  .showHelpAfterError('Add --help to see the flags.')
  .exitOverride((error) => process.exit(error.exitCode === 0 ? EXIT.done : EXIT.badInput));

surviveClosedPipes();

addInit(program);
addCheck(program);
addLabel(program);
addGrow(program);
addReport(program);
addLearn(program);
addEval(program);
addCertify(program);
addRun(program);
addServe(program);
addPrune(program);
addWorker(program);
addMcp(program);
addResearch(program);

await program.parseAsync();
