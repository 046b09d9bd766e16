import { InputError } from '../../core/errors.ts';

const GLOB_TOKEN = /(?<=^|[/{,])\*\*\/|\*+|\[[!^]?[^\]]+\]|\\.|./gsu;
const literal = (text: string) => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');

/** Unlike in a shell, `*` and `?` cross `/`: the protocol says so, and no glob library does it. */
function globToRegExp(glob: string): RegExp {
  let depth = 0;
  const source = glob.replace(GLOB_TOKEN, (token) => {
    if (token === '**/') return '(?:.*/)?';
    if (token.startsWith('*')) return '.*';
    if (token === '?') return '.';
    if (token.startsWith('[')) return token.replace(/^\[!/, '[^');
    if (token === '{' || (token === '}' && depth > 0)) {
      depth += token === '{' ? 1 : -1;
      return token === '{' ? '(?:' : ')';
    }
    if (token === ',' && depth > 0) return '|';
    return literal(token.startsWith('\\') ? token.slice(1) : token);
  });
  return new RegExp(`^(?:${source})$`, 'su');
}

interface Pattern {
  negated: boolean;
  regexp: RegExp;
}

function patternOf(bullet: string, place: string): Pattern {
  const [head = ''] = bullet.split(/ [-–—] /);
  const glob = (/`([^`]+)`/.exec(head)?.[1] ?? head).trim();
  const negated = glob.startsWith('!');
  try {
    return { negated, regexp: globToRegExp(glob.slice(negated ? 1 : 0).replace(/\/$/, '/**')) };
  } catch (cause) {
    throw new InputError(place, `\`${glob}\` is not a glob`, 'Close each [ and {.', { cause });
  }
}

function patternsUnder(heading: string, text: string): Pattern[] {
  let inside = false;
  return text.split('\n').flatMap((raw, index) => {
    const line = raw.trim();
    if (line.startsWith('## ')) inside = line === heading;
    return inside && line.startsWith('- ') ? [patternOf(line.slice(2), `PROGRAM.md:${index + 1}`)] : [];
  });
}

/** As in .gitignore, the last pattern that matches decides. */
function listed(patterns: Pattern[], path: string): boolean {
  return patterns.findLast((pattern) => pattern.regexp.test(path))?.negated === false;
}

/** Whether PROGRAM.md lets a candidate change a path. */
export function parseSurface(programText: string): (path: string) => boolean {
  const can = patternsUnder('## What you CAN modify', programText);
  const cannot = patternsUnder('## What you CANNOT modify', programText);
  return (path) => listed(can, path) && !listed(cannot, path);
}
