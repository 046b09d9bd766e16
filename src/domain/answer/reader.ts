import { isRecord, type Json, ownPath } from '../../core/json.ts';
import { compilePattern, type Source } from '../source.ts';
import type { NormalizeStep, ValidSpec } from '../spec.ts';
import type { Answer } from '../types.ts';
import { type FencePolicy, stripFences, withoutReasoning } from './clean.ts';
import { embeddedJson, nearJson, presentedJson, wholeJson } from './find-json.ts';
import { lastMarked } from './marks.ts';
import { extractStep, STEPS, type Step, userStep } from './normalize.ts';
import type { AnswerShape } from './shape.ts';
import { ValueReader } from './value-reader.ts';

export interface Reader {
  read(reply: string): Answer;
  /** Reads the value that is the whole answer, and leads to the readers of its fields. */
  whole: ValueReader;
}

const DEFAULT_STEPS = { json: 'text', code: 'trim', number: 'number', text: 'text', any: 'text' } as const;

const FOLDING_STEPS: NormalizeStep[] = ['text', 'lowercase', 'number', 'set', 'math'];

function compileStep(step: NormalizeStep, source: Source): Step {
  if (typeof step === 'function') return userStep(step);
  if (typeof step === 'string') return STEPS[step];
  return extractStep(compilePattern(step.extract, 'gm', source));
}

/** `text` follows an `extract` that nothing else does. */
export function stepsOf(normalize: ValidSpec['normalize'], shape: AnswerShape): NormalizeStep[] {
  const steps = [normalize ?? DEFAULT_STEPS[shape.kind]].flat();
  return typeof steps.at(-1) === 'object' ? [...steps, 'text'] : steps;
}

/** Whether answers in two Unicode normal forms are sure to count as the same. */
export function ignoresNormalForm(normalize: ValidSpec['normalize'], shape: AnswerShape): boolean {
  return stepsOf(normalize, shape).every((step) => typeof step === 'object' || FOLDING_STEPS.includes(step));
}

export function createReader(normalize: ValidSpec['normalize'], shape: AnswerShape, source: Source): Reader {
  const steps = stepsOf(normalize, shape);
  const extracts = steps.some((step) => typeof step === 'object');
  const fences: FencePolicy = extracts ? 'all' : shape.kind === 'code' ? 'code' : 'last';
  const whole = new ValueReader(
    steps.map((step) => compileStep(step, source.at('normalize'))),
    shape.slots,
  );

  /** The JSON that a cleaned reply holds, or else its text. */
  function bodyOf(text: string): Json {
    if (shape.kind === 'text') return text;
    const json = wholeJson(text);
    if (json) return json;
    if (!/json|any/.test(shape.kind) || !/[[{]/.test(text)) return text;
    const stated = lastMarked(text) ?? text;
    return (
      wholeJson(stated) ??
      (shape.kind === 'json' ? embeddedJson(text, true) : embeddedJson(stated, false)) ??
      text
    );
  }

  function fromJson(json: Json): Pick<Answer, 'value' | 'key'> {
    const value = whole.tidy(json);
    const fieldKey = (name: string) => whole.at(name).keyOf((ownPath(value, name) ?? '') as Json);
    const fields = isRecord(value) ? shape.comparedFields : undefined;
    return { value, key: fields ? JSON.stringify(fields.map(fieldKey)) : whole.keyOf(value) };
  }

  /** The one value that a comparing rule grades. */
  function compared(text: string): Pick<Answer, 'value' | 'key'> {
    const found = whole.find(text);
    if (shape.kind === 'text' || whole.labels) return found;
    const json = whole.isOnly(STEPS.text) && (presentedJson(found.value) ?? nearJson(found.value));
    if (json) return fromJson(json);
    const parsed = wholeJson(found.value);
    return parsed && whole.keyOf(parsed) === found.key ? { ...found, value: parsed } : found;
  }

  function answerIn(text: string, body: Json): Pick<Answer, 'value' | 'key'> {
    const isJson = typeof body !== 'string';
    if (isJson && (shape.kind === 'json' || shape.kind === 'number')) return fromJson(body);
    if (whole.slot.compared && shape.kind !== 'code') return compared(text);
    const value = shape.gradesText ? (wholeJson(text) ?? text) : body;
    const comparesJson = whole.isOnly(STEPS.text) || whole.isOnly(STEPS.json);
    return { value, key: whole.keyOf(comparesJson ? value : text) };
  }

  function read(reply: string): Answer {
    const trimmed = reply.trim();
    // Tags and fences inside the strings of a JSON reply are content.
    const text = wholeJson(trimmed) ? trimmed : stripFences(withoutReasoning(trimmed), fences).trim();
    const body = bodyOf(text);
    const { value, key } = answerIn(text, body);
    return value === body ? { text, value, key } : { text, value, key, body };
  }

  return { read, whole };
}
