import type { DomainView } from '../domain/types.ts';
import { readsPrompt } from '../model/abilities.ts';
import type { NamedModel } from '../model/types.ts';
import type { Action, Protocol } from '../protocol/types.ts';
import { defaultCap } from './requests.ts';

function actionName(modelName: string): string {
  const tail =
    modelName
      .replace(/^[\w-]+:/, '')
      .split(/[\\/]/)
      .at(-1) ?? '';
  const slug = tail
    .replace(/\.(jsonl|gguf)$/, '')
    .toLowerCase()
    .replace(/\W+/g, '-')
    .slice(0, 40)
    .replace(/^-|-$/g, '');
  return /^[a-z_]/.test(slug) ? slug : `model-${slug}`;
}

/** One greedy call with the domain's own prompt. */
export function plainAction(model: NamedModel, domain: DomainView): Action {
  return {
    kind: 'action',
    name: actionName(model.name),
    task: '{{task}}',
    model: model.name,
    ...(readsPrompt(model) ? { temperature: 0 } : {}),
    maxTokens: defaultCap(model, domain),
    flags: [],
    onSuccess: [{ symbol: '@answer', expression: 'result' }],
    onFailure: [],
  };
}

export function plainProtocol(model: NamedModel, domain: DomainView): Protocol {
  const action = plainAction(model, domain);
  return {
    notes: [],
    symbols: [{ name: '@answer', type: 'any', initial: null }],
    definitions: [action],
    postconditions: [],
    root: { kind: 'action', name: action.name },
    examples: [],
    lessons: [],
  };
}
