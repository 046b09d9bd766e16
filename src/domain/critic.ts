import { type Json, own } from '../core/json.ts';
import { compileTemplate } from '../expr/template.ts';
import { instanceValue, isAnswerName } from './rules/custom.ts';
import { compileAt, type Source } from './source.ts';
import type { ValidSpec } from './spec.ts';
import type { Instance, Verdict } from './types.ts';
import { guarded } from './user-functions.ts';

/** The message for a failed verdict. It reads nothing but its arguments. */
export type Critic = (verdict: Verdict, instance: Instance, output?: Json) => string | undefined;

/** A template that names a field which it was not handed gives way to the rule's own message. */
export function compileCritic(spec: ValidSpec['critic'], source: Source): Critic {
  if (typeof spec === 'function') {
    return (verdict, instance) => {
      const critique = guarded('The critic', () => spec(verdict, instance));
      return typeof critique === 'string' ? critique : verdict.message;
    };
  }
  const templates = new Map(
    Object.entries(spec?.onFailure ?? {}).map(([code, text]) => [
      code,
      compileAt(compileTemplate, text, source.at('onFailure', code)),
    ]),
  );
  return (verdict, instance, output) => {
    const template = templates.get(verdict.code ?? '') ?? templates.get('default');
    if (!template) return verdict.message;
    let complete = true;
    const critique = template.render((name) => {
      if (isAnswerName(name)) return output;
      if (name === 'message') return verdict.message;
      const [first, second = ''] = name.split('.');
      if (first === 'instance' && second && own(instance, second) === undefined) complete = false;
      const found = instanceValue(instance, name) ?? own(verdict, name);
      if (found === undefined && name === first && !Object.hasOwn(instance, name)) complete = false;
      return found;
    });
    return complete ? critique : verdict.message;
  };
}
