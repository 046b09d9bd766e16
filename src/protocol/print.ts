import { sha256 } from '../core/json.ts';
import { NOTHING_LEARNED } from './artefacts.ts';
import { type Action, childrenOf, type Definition, type Flag, type Node, type Protocol } from './types.ts';

type Line = string | false | undefined;

/** Text of several lines reads best as a block, where a block would give it back unchanged. */
function printString(text: string): string {
  const fitsBlock = text.includes('\n') && !/"""|[^\P{Cc}\n]|\p{Cs}|[^\S\n](?:\n|$)/u.test(text);
  if (!fitsBlock) return JSON.stringify(text);
  return ['"""', ...text.split('\n').map((line) => line && `    ${line}`), '    """'].join('\n');
}

function printFlag(flag: Flag): string {
  if (flag.kind === 'when') return flag.expression;
  return flag.kind === 'spike' ? `spike ${flag.factor}` : flag.kind;
}

const setting = (key: string, value: string | number | undefined): Line =>
  value !== undefined && `${key} ${value}`;
const quoted = (key: string, text: string | undefined): Line =>
  text !== undefined && `${key} ${printString(text)}`;

export const printDuration = (ms: number): string => (ms % 1000 === 0 ? `${ms / 1000}s` : `${ms}ms`);

function actionSettings(action: Action): Line[] {
  const { examples, embedder, laterTemperature, timeoutMs } = action;
  const later = laterTemperature === undefined ? '' : ` then ${laterTemperature}`;
  return [
    quoted('system', action.system),
    quoted('task', action.task),
    setting('tool', action.tool),
    action.student && 'student',
    quoted('model', action.model),
    action.temperature !== undefined && `temperature ${action.temperature}${later}`,
    setting('reasoning', action.reasoning),
    setting('max tokens', action.maxTokens),
    timeoutMs !== undefined && `timeout ${printDuration(timeoutMs)}`,
    examples && `examples ${examples.count} ${examples.pick}`,
    setting('lessons', action.lessons),
    embedder &&
      `embedder ${[embedder.name, ...(embedder.fingerprint ? [embedder.fingerprint] : [])].map(printString).join(' ')}`,
    setting('shortlist', action.shortlist),
    setting('repeat', action.repeat),
    action.constrain && 'constrain',
    setting('confidence', action.confidence),
    setting('weight', action.weight),
    ...action.flags.map((flag) => `flag ${printFlag(flag)}`),
    ...action.onSuccess.map(({ symbol, expression }) => `on success: ${symbol} = ${expression}`),
    ...action.onFailure.map(({ symbol, expression }) => `on failure: ${symbol} = ${expression}`),
  ];
}

function printDefinition(definition: Definition): string {
  const settings =
    definition.kind === 'action'
      ? actionSettings(definition)
      : definition.kind === 'condition'
        ? [setting('when', definition.when)]
        : [
            setting('verify', definition.verify),
            setting('require', definition.require),
            quoted('critique', definition.critique),
          ];
  return [`${definition.name} (${definition.kind}):`, ...settings.filter(Boolean)].join('\n  ');
}

function optionsOf(node: Node): Line[] {
  switch (node.kind) {
    case 'parallel':
      return [setting('need:', node.need)];
    case 'retry':
      return [`max: ${node.max}`, !node.critique && 'critique: false'];
    case 'loop':
      return [`max: ${node.max}`, setting('until:', node.until)];
    case 'vote':
      return [
        `ahead: ${node.ahead}`,
        `max: ${node.max}`,
        node.else === 'leader' && 'else: leader',
        node.by === 'field' && 'by: field',
      ];
    case 'best':
      return [
        `of: ${node.of}`,
        `by: ${node.by}`,
        node.judge !== undefined && `judge: ${JSON.stringify(node.judge)}`,
      ];
    case 'fallback':
      return [node.deadlineMs !== undefined && `deadline: ${printDuration(node.deadlineMs)}`];
    default:
      return [];
  }
}

/** A node as it is written, without its children. */
export function labelOf(node: Node): string {
  if ('name' in node) return `${node.kind} ${node.name}`;
  if (node.kind === 'settle') return node.when === undefined ? 'settle' : `settle when ${node.when}`;
  const options = optionsOf(node).filter(Boolean);
  return options.length === 0 ? node.kind : `${node.kind}(${options.join(', ')})`;
}

function printNode(node: Node, indent: string): string {
  const children = childrenOf(node);
  const [first] = children;
  if (!first) return labelOf(node);
  if (children.length === 1 && 'name' in first) return `${labelOf(node)} { ${labelOf(first)} }`;
  const lines = children.map((child) => `${indent}  ${printNode(child, `${indent}  `)}`);
  return [`${labelOf(node)} {`, ...lines, `${indent}}`].join('\n');
}

const section = (heading: string, entries: string[], separator = '\n'): Line =>
  entries.length > 0 && `─── ${heading} ───\n${entries.join(separator)}`;

/** Text that parses to the same protocol. */
export function printProtocol(protocol: Protocol): string {
  const { student } = protocol;
  const symbols = protocol.symbols.map(
    ({ name, type, initial }) => `${name} : ${type} = ${JSON.stringify(initial)}`,
  );
  const sections = [
    protocol.notes.map((note) => `# ${note.replace(/[\r\n]/g, ' ')}`).join('\n'),
    section('SYMBOLS', symbols),
    section('ACTIONS', protocol.definitions.map(printDefinition), '\n\n'),
    section('POSTCONDITIONS', protocol.postconditions),
    section('TREE', [`root = ${printNode(protocol.root, '')}`]),
    section(
      'LESSONS',
      protocol.lessons.map(({ zone, text, cue, input, answer, sources }) =>
        JSON.stringify({ zone, text, cue, input, answer, sources }),
      ),
    ),
    section(
      'EXAMPLES',
      protocol.examples.map(({ input, answer }) => JSON.stringify({ input, answer })),
    ),
    section(
      'STUDENT',
      student ? [JSON.stringify({ classifier: student.classifier, sources: student.sources })] : [],
    ),
  ];
  return `${sections.filter(Boolean).join('\n\n')}\n`;
}

/** The protocol without what it has learned, which can run to many pages. */
export function printOutline(protocol: Protocol): string {
  return printProtocol({ ...protocol, notes: [], ...NOTHING_LEARNED });
}

/** Ignores comments and layout. Certificates hold it, so the printed form of a given protocol must never change. */
export function protocolHash(protocol: Protocol): string {
  return sha256(printProtocol({ ...protocol, notes: [] }));
}
