import { InputError } from '../../../core/errors.ts';
import { canonicalJson } from '../../../core/json.ts';
import { suggest } from '../../../core/suggest.ts';
import { defaultCap } from '../../../engine/requests.ts';
import { compileExpression } from '../../../expr/expression.ts';
import { compileTemplate } from '../../../expr/template.ts';
import type { NamedModel } from '../../../model/types.ts';
import { artefactsOf } from '../../../protocol/artefacts.ts';
import { extentOf, worstCaseCalls } from '../../../protocol/bounds.ts';
import { refuse } from '../../../protocol/check.ts';
import { parseProtocol } from '../../../protocol/parse.ts';
import {
  type Action,
  type Assignment,
  childrenOf,
  type Definition,
  type Node,
  nodesOf,
  type Protocol,
} from '../../../protocol/types.ts';
import { assemble } from '../../build.ts';
import { MOST_EXAMPLES } from '../../plan.ts';
import type { StudyView } from '../../study.ts';
import { withoutLiterals } from './instruction.ts';
import { MOST_CHARACTERS, MOST_TREE_CALLS, stepCap } from './limits.ts';

const MOST_STEPS = 200;
const MOST_PLACEHOLDERS = 8;
const MOST_BRACKETS = 6;
/** A symbol or a part of one, alone or as a counter. Anything more could double a value on every turn of a loop. */
const PLAIN_USE = /^@\w+(?:\.\w+)*(?:\s*[+-]\s*\d+)?$/;

/** Functions, nested calls and lists can multiply a text's length at every level. */
function checkExpression(part: object, expression: string | undefined): void {
  if (expression?.replace(/"[^"]*"|'[^']*'/g, '').includes('=>'))
    refuse(part, 'an expression of a proposal may hold no function', 'Remove the `=>`.');
  if ((expression?.match(/[([]/g)?.length ?? 0) > MOST_BRACKETS) {
    refuse(part, `an expression has more than ${MOST_BRACKETS} brackets`, 'Simplify it.');
  }
}

function checkAssignment(assignment: Assignment): void {
  const { expression } = assignment;
  checkExpression(assignment, expression);
  const names = compileExpression(expression).reads.map(([name = '']) => name);
  if (
    names.some((name) => name.startsWith('@') || name === 'critique') &&
    !PLAIN_USE.test(expression.trim())
  ) {
    refuse(
      assignment,
      'this value could grow without bound',
      'Assign `result`, one symbol, or `@count + 1`.',
    );
  }
}

function checkTemplate(part: object, template: string | undefined): void {
  const source = withoutLiterals(template ?? '');
  if (/\{\{\s*[#^=]/.test(source) || source.split('{{').length - 1 > MOST_PLACEHOLDERS) {
    refuse(
      part,
      'a text is too intricate',
      `Use at most ${MOST_PLACEHOLDERS} plain {{names}}, and no sections.`,
    );
  }
}

function checkDefinition(definition: Definition): void {
  if (definition.kind === 'condition') {
    checkExpression(definition, definition.when);
  } else if (definition.kind === 'check') {
    checkExpression(definition, definition.verify);
    checkExpression(definition, definition.require);
    checkTemplate(definition, definition.critique);
    if (compileTemplate(definition.critique ?? '').names.includes('critique')) {
      refuse(definition, 'a critique may not quote the one before', 'Remove {{critique}}.');
    }
  } else checkAction(definition);
}

function checkAction(action: Action): void {
  if (action.tool !== undefined) refuse(action, 'a proposal may call no tool', 'Use `task`.');
  if (action.embedder) refuse(action, 'a proposal may name no embedder', 'Remove `embedder`.');
  if (action.timeoutMs !== undefined) refuse(action, 'a proposal may set no time-out', 'Remove `timeout`.');
  if ((action.examples?.count ?? 0) > MOST_EXAMPLES) {
    refuse(action, 'it asks for too many examples', `Ask for at most ${MOST_EXAMPLES}.`);
  }
  for (const template of [action.task, action.system]) checkTemplate(action, template);
  for (const flag of action.flags) if (flag.kind === 'when') checkExpression(action, flag.expression);
  checkExpression(action, action.weight);
  for (const assignment of [...action.onSuccess, ...action.onFailure]) checkAssignment(assignment);
}

function checkSize(protocol: Protocol, maxCalls: number): void {
  if (artefactsOf(protocol).length > 0) {
    refuse(protocol, 'a proposal may bring no examples or lessons of its own', 'Remove those sections.');
  }
  const calls = worstCaseCalls(protocol);
  if (calls === 0) refuse(protocol, 'it asks no model', 'Add an action with a `task`.');
  if (calls > maxCalls) refuse(protocol, `it may make ${calls} calls`, `Keep to ${maxCalls}.`);
  if (extentOf(protocol.root).steps > MOST_STEPS) {
    refuse(protocol, `it may take more than ${MOST_STEPS} steps`, 'Lower `max`.');
  }
  for (const condition of protocol.postconditions) checkExpression(protocol, condition);
  for (const node of nodesOf(protocol.root)) {
    checkExpression(node, node.kind === 'loop' ? node.until : node.kind === 'settle' ? node.when : undefined);
  }
}

function modelFor({ models }: StudyView, part: object, name: string | undefined): NamedModel {
  const names = models.map((model) => model.name);
  return (
    models.find((model) => model.name === (name ?? names[0])) ??
    refuse(part, `the model ${JSON.stringify(name)} was not configured`, suggest(name ?? '', names))
  );
}

/** Writes each model and output cap into the tree, so that it means the same wherever it is run. */
function bindModels(study: StudyView, protocol: Protocol): void {
  for (const node of nodesOf(protocol.root)) {
    if (node.kind !== 'best' || (node.by === 'confidence' && node.judge === undefined)) continue;
    node.judge = modelFor(study, node, node.judge).name;
  }
  for (const action of protocol.definitions) {
    if (action.kind !== 'action' || action.task === undefined) continue;
    const model = modelFor(study, action, action.model);
    const cap = stepCap(model, study.view);
    action.model = model.name;
    action.maxTokens ??= defaultCap(model, study.view);
    if (action.maxTokens > cap) refuse(action, 'its output cap is too high', `Write \`max tokens ${cap}\`.`);
  }
}

/** A protocol with the search's examples, which never score it. Throws `InputError` if it cannot run there. */
export function fitToStudy(study: StudyView, parsed: Protocol): Protocol {
  const learned = { ...study.learned, ...(parsed.lessons.length > 0 && { lessons: parsed.lessons }) };
  const protocol = {
    ...assemble(learned, ({ graft }) => graft(parsed)),
    postconditions: parsed.postconditions,
  };
  study.compile(protocol);
  return protocol;
}

/** The protocols in a reply: its fenced blocks that hold a tree, or else all from its first heading on. */
export function treesIn(reply: string): string[] {
  const blocks = [...reply.matchAll(/```[^\n]*\n([\s\S]*?)```/g)].map(([, block = '']) => block);
  const trees = blocks.filter((block) => /^\s*root\s*=/m.test(block));
  return trees.length > 0 ? trees : [reply.slice(Math.max(0, reply.search(/^[─━—=-]{2,} *[A-Z]+/m)))];
}

/** Turns a model's text into a protocol that is safe to run, with no call made. Throws `InputError` with the remedy. */
export function readTree(study: StudyView, text: string): Protocol {
  if (text.length > MOST_CHARACTERS.tree) {
    throw new InputError('protocol', `it is longer than ${MOST_CHARACTERS.tree} characters`, 'Shorten it.');
  }
  const parsed = parseProtocol(text);
  checkSize(parsed, Math.min(MOST_TREE_CALLS, study.maxCalls));
  for (const definition of parsed.definitions) checkDefinition(definition);
  bindModels(study, parsed);
  return fitToStudy(study, parsed);
}

/** Equal for two protocols that differ only in layout, comments, the names of definitions, or idle wrappers. */
export function essenceOf({ definitions, root, symbols, postconditions }: Protocol): string {
  const inline = (node: Node): unknown => {
    if ('name' in node) return { ...definitions.find(({ name }) => name === node.name), name: undefined };
    const children = childrenOf(node).map(inline);
    const isIdle = children.length === 1 && (node.kind === 'sequence' || node.kind === 'selector');
    return isIdle ? children[0] : { ...node, children };
  };
  return canonicalJson([inline(root), symbols, postconditions]);
}
