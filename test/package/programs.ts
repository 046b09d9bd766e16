import { Command } from 'commander';
import { vi } from 'vitest';

const parse = vi.spyOn(Command.prototype, 'parseAsync').mockReturnThis();
await import('../../src/cli/espalier.ts');
await import('../../src/cli/polyresearch.ts');

/** The command tree of each binary, caught just before it would read its arguments. */
export const programs = [...parse.mock.contexts];
parse.mockRestore();
