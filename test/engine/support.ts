import { defineDomain } from '../../src/domain/define.ts';
import { compileProtocol } from '../../src/engine/program.ts';
import { scriptedModel } from '../../src/model/scripted.ts';
import { parseProtocol } from '../../src/protocol/parse.ts';

/** At run time an answer fails only by being `bad`. The column `key` grades it. */
export const domainWith = (spec = {}, jsEscapeHatch = {}) =>
  defineDomain(
    {
      taskTemplate: 'Q: {{text}}',
      verifier: {
        rules: [
          { type: 'predicate', predicate: 'output != "bad"', message: 'Not that one.' },
          { type: 'equals', fieldRef: 'key' },
        ],
      },
      ...spec,
    },
    { jsEscapeHatch },
  );

export const action = (name, ...settings) => [`${name} (action):`, ...settings].join('\n  ');
export const asks = (name, ...settings) => action(name, 'task "{{task}}"', ...settings);

export const protocolOf = (root, definitions = [asks('a')], rest = '') =>
  parseProtocol(`--- SYMBOLS ---
@answer : any = null
@n : number = 0
--- ACTIONS ---
${definitions.join('\n')}
sound (check):
  verify result
never (condition):
  when false
--- TREE ---
root = ${root}
${rest}`);

/** Answers one task. `replies` scripts the default model, and `models` the named ones. */
export async function answer(protocol, replies = [], options = {}) {
  const { domain = domainWith(), models = {}, tools, instance = { text: 'why', key: 'SECRET' } } = options;
  const main = scriptedModel(replies);
  const named = new Map(
    Object.entries(models).map(([name, script]) => [
      name,
      Object.hasOwn(script, 'call') ? script : scriptedModel(script, { name }),
    ]),
  );
  const model = (name) => named.get(name) ?? main;
  const program = compileProtocol(protocol, { domain, model, tools, trace: true });
  const result = await program({ key: 'k', fields: domain.fieldsOf(instance) }, options);
  const prompts = main.requests.map(({ messages }) => messages.map(({ content }) => content));
  return { ...result, text: result.answer?.text, calls: result.cost.calls, requests: main.requests, prompts };
}

export const ofLength = (text, outputTokens) => ({ text, usage: { inputTokens: 1, outputTokens } });
