// Runs each module that is named, in turn, and prints what each logged. One process loads the library only once.
import { once } from 'node:events';
import { dirname } from 'node:path';
import { pathToFileURL } from 'node:url';
import { format } from 'node:util';

const results = [];
for (const file of process.argv.slice(2)) {
  const result = { logged: [], error: null };
  console.log = (...values) => result.logged.push(format(...values));
  process.chdir(dirname(file));
  try {
    const example = await import(pathToFileURL(file).href);
    if (example.default) await (await (await import('espalier')).loadDomain(file)).instances(3);
  } catch (error) {
    result.error = error.stack;
  }
  // An example may log from a callback, so wait until it has nothing left to do.
  setImmediate(() => {});
  await once(process, 'beforeExit');
  results.push(result);
}
process.stdout.write(JSON.stringify(results));
