// Whether a model's confidence tells its right answers from its wrong ones, on the bundled example.
// Usage: npm run bench -- probe [MODEL] [ROWS]
import { fileURLToPath } from 'node:url';
import { pick, seededRandom } from '../src/core/random.ts';
import { loadDomain } from '../src/domain/load.ts';
import { probeConfidence } from '../src/entry/patterns.ts';
import { resolveModel } from '../src/model/resolve.ts';
import { auroc, type LabelledConfidence } from '../src/stats/auroc.ts';

const MODES = ['ptrue', 'psufficient', 'verbal'] as const;
const RESAMPLES = 2000;
/** A label or a number fits, and a model that goes on to explain itself is cut short. */
const PROBE_TOKENS = 4;

function bootstrapInterval(samples: LabelledConfidence[]): string {
  const random = seededRandom('probe');
  const values = Array.from({ length: RESAMPLES }, () => auroc(samples.map(() => pick(random, samples))))
    .filter((value) => value !== null)
    .sort((a, b) => a - b);
  return [0.025, 0.975]
    .map((share) => values[Math.floor(share * values.length)]?.toFixed(2) ?? '?')
    .join(' to ');
}

const [name = 'local:HuggingFaceTB/SmolLM2-360M-Instruct', rows = '60'] = process.argv.slice(2);
const domain = await loadDomain(fileURLToPath(new URL('../examples/tickets/domain.yaml', import.meta.url)));
const model = await resolveModel(name);

const answers = [];
for (const instance of (await domain.instances(Number(rows))).slice(0, Number(rows))) {
  const question = domain.render(domain.fieldsOf(instance));
  const { text } = await model.call({
    messages: [{ role: 'user', content: question }],
    maxTokens: domain.maxTokens ?? 16,
    temperature: 0,
    schema: domain.answerSchema,
  });
  const answer = domain.read(text);
  answers.push({ question, answer: answer.text, correct: (await domain.grade(answer, instance)).passed });
}
console.log(
  `${name}: ${answers.filter(({ correct }) => correct).length} of ${answers.length} answers are right`,
);

for (const mode of MODES) {
  const samples: LabelledConfidence[] = [];
  for (const { question, answer, correct } of answers) {
    const { confidence } = await probeConfidence(
      model.call,
      { question, answer, mode },
      { maxTokens: PROBE_TOKENS },
    );
    if (confidence !== null) samples.push({ confidence, correct });
  }
  const area = auroc(samples)?.toFixed(2) ?? 'undefined';
  console.log(
    `${mode}: AUROC ${area} (95% bootstrap interval ${bootstrapInterval(samples)}), ${samples.length} readable`,
  );
}
await model.close?.();
