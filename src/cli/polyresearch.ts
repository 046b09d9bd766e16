#!/usr/bin/env node
import { Command } from 'commander';
import { declareResearch } from './commands/research/commands.ts';
import { EXIT, surviveClosedPipes } from './io.ts';

const program = new Command('polyresearch')
  .showHelpAfterError('Add --help to see the flags.')
  .exitOverride((error) => process.exit(error.exitCode === 0 ? EXIT.done : EXIT.badInput));

surviveClosedPipes();
declareResearch(program);

await program.parseAsync();
