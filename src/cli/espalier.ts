#!/usr/bin/env node
import { Command } from 'commander';
import { addInit } from './commands/init.ts';
import { addResearch } from './commands/research/commands.ts';
import { EXIT } from './io.ts';

// Command files only declare flags. Each imports its work when it runs, which keeps `--help` quick.
const program = new Command('espalier')
  .description('Grow the cheapest LLM protocol that meets a reliability target, certify it, and run it.')
  .showHelpAfterError('Add --help to see the flags.')
  .exitOverride((error) => process.exit(error.exitCode === 0 ? EXIT.done : EXIT.badInput));

addInit(program);
addResearch(program);

await program.parseAsync();
