import { html } from 'hono/html';
import { describeCertificate } from '../certify/certificate.ts';
import { describeClaims, followsFromRates } from '../certify/claims/claim.ts';
import { claimsOf, describeGoal } from '../certify/claims/index.ts';
import { wordsFor } from '../certify/population.ts';
import { formatBound, formatCount, formatGoal, formatPercent, formatSpend, plural } from '../core/format.ts';
import { gradingCaveat, gradingOf, rightWord, scoreWord } from '../domain/graders.ts';
import type { Projection } from '../grow/findings.ts';
import { describeTeacher } from '../grow/moves/teacher.ts';
import type { Figures, GrowRecord } from '../grow/result.ts';
import { constantWarnings, describeConstant } from '../measure/constant.ts';
import { batchCost, formatInterval, unitFor } from './figures.ts';
import { type Markup, paragraph, sentenceCase, table, tile } from './markup.ts';
import type { Saving } from './saving.ts';

const EVIDENCE = {
  measured: undefined,
  recorded: {
    label: 'Recorded samples',
    caveat:
      'A recorded model was not called: its replies were replayed from a file. Its costs are what those calls would cost at the declared prices.',
  },
  simulated: {
    label: 'Simulated',
    caveat: 'A model in this search is simulated. These figures say nothing about any real model.',
  },
};

const BASIS: Record<Saving['basis'], string> = {
  baseline: '',
  'as accurate': ', the cheapest single call that scores about as well',
  'most accurate': ', the single call that scores best',
};

/** More claims than this are left to their table. */
const MOST_IN_HEADLINE = 2;

function headline(record: GrowRecord): string {
  const { certificate, goal, mayOpen } = record;
  const target = formatGoal(goal.target);
  const unit = certificate ? wordsFor(certificate.population).unit : undefined;
  const claim = describeGoal({ ...goal, ...gradingOf(record) }, record.projection ? 'single steps' : unit);
  if (!certificate && !claimsOf(goal).every(followsFromRates))
    return mayOpen
      ? `No protocol that was tried is likely to be certified as one that ${claim}.`
      : `This search did not test whether the protocol ${claim}.`;
  if (!certificate) {
    return mayOpen
      ? `A target of ${target} is out of reach of the protocols that were tried.`
      : `This search did not test the protocol against its target of ${target}.`;
  }
  const { length } = claimsOf(goal);
  const brief = length > MOST_IN_HEADLINE ? `meets all ${length} of its claims` : claim;
  return certificate.certified
    ? `This protocol ${brief}, with ${formatGoal(certificate.confidence)} confidence.`
    : `The sealed rows do not show that this protocol ${brief}.`;
}

function grounds({ certificate, mayOpen, rows, isJudged, teacher, ...grading }: GrowRecord): Markup {
  if (!certificate) {
    return paragraph(
      `The ${plural(rows.sealed, 'sealed row')} stayed shut${mayOpen ? '' : ', as asked'}.`,
      'Every figure here comes from the search rows, which flatter a protocol that was chosen on them.',
      gradingCaveat(grading),
      isJudged && 'A model graded the answers, so "right" means that it agreed.',
    );
  }
  const { certified, correct, answered, n, lowerBound, confidence } = certificate;
  const [, ...qualifications] = describeCertificate(certificate);
  const inTable = describeClaims(certificate.claims ?? []);
  const sealed = `${plural(n, `sealed ${wordsFor(certificate.population).trial}`)}, which the search never saw`;
  return paragraph(
    answered < n
      ? `It answered ${formatCount(answered)} of ${sealed}, and was ${rightWord(certificate)} on ${formatCount(correct)}.`
      : `It was ${rightWord(certificate)} on ${formatCount(correct)} of ${sealed}.`,
    !certified &&
      `That shows an ${certificate.agreesWith ? 'agreement' : 'accuracy'} of at least ${formatBound(lowerBound)}, with ${formatGoal(confidence)} confidence.`,
    ...qualifications.filter((line) => !inTable.includes(line)),
    describeTeacher(teacher),
  );
}

/** Each claim on the sealed rows, where the score alone does not show them. */
function claimTable({ certificate }: GrowRecord): Markup | false {
  const { claims = [] } = certificate ?? {};
  return (
    !claims.every(followsFromRates) &&
    table(claims, [
      { heading: 'The claim that it', kind: 'text', cell: ({ statement }) => statement },
      { heading: 'On sealed rows', kind: 'text', cell: ({ finding }) => finding },
      {
        heading: 'Verdict',
        cell: ({ passed }) =>
          html`<span class="badge ${passed ? 'good' : 'warn'}">${passed ? 'passed' : 'not shown'}</span>`,
      },
    ])
  );
}

function costTile(chosen: Figures, unit = unitFor([chosen])): Markup {
  const { usd, calls, estimated } = chosen.perTask;
  const price = usd === null ? '; price unknown' : usd === 0 ? ', at no charge' : '';
  const amount = `${estimated ? '~' : ''}${unit.format(batchCost(chosen, unit))}`;
  return tile('Cost per 1,000 tasks', amount, `${plural(calls, 'call')} per task${price}`);
}

function savingTiles(
  { reference, isSame, unit, perBatch, payback }: Saving,
  { searchCost }: GrowRecord,
): Markup[] {
  const before = batchCost(reference, unit);
  const outlay = unit.of(searchCost);
  const search =
    outlay === null ? 'the search used a model of unknown price' : `the search cost ${unit.format(outlay)}`;
  const change =
    perBatch > 0
      ? `${formatPercent(perBatch / before)} less than ${unit.format(before)}`
      : perBatch < 0
        ? `it costs ${unit.format(-perBatch)} more`
        : isSame
          ? 'it is the reference itself'
          : 'it costs the same';
  const volume = perBatch <= 0 ? 'No payback' : payback === null ? 'Unknown' : plural(payback, 'task');
  return [
    tile('Saving per 1,000 tasks', perBatch > 0 ? unit.format(perBatch) : 'None', change),
    tile('Search pays for itself after', volume, search),
  ];
}

function describeReference({ reference, basis, unit }: Saving, chosen: Figures, right: string): Markup {
  const rows =
    reference.n === chosen.n
      ? `the same ${reference.rows} rows`
      : plural(reference.n, `${reference.rows} row`);
  const points = (chosen.accuracy - reference.accuracy) * 100;
  const gap = `${Math.abs(points).toFixed(1)} points ${points > 0 ? 'below' : 'above'} this protocol`;
  return paragraph(
    `The saving is measured against ${reference.name}${BASIS[basis]}.`,
    `That is ${right} on ${formatPercent(reference.accuracy)} of ${rows}${Math.abs(points) < 0.05 || chosen.coverage < 1 ? '' : `, ${gap}`}.`,
    chosen.coverage < 1 &&
      "The protocol's score covers only the tasks that it answers, and its cost leaves out handling the rest.",
    unit.name === 'tokens' &&
      `It is counted in tokens, since ${chosen.perTask.usd === 0 && reference.perTask.usd === 0 ? 'both are free to call' : 'a price is unknown'}.`,
  );
}

/** A reference that is nearly as good on one step may have no hope over a chain. */
function referenceOverChain(
  { steps }: Projection,
  { reference, isSame }: Saving,
  right: string,
): string | false {
  const [low, high] = reference.interval.map((accuracy) => formatPercent(accuracy ** steps));
  return (
    !isSame &&
    `By its 95% interval, ${reference.name} would get every step ${right} with a probability between ${low} and ${high}.`
  );
}

function describeProjection(projection: Projection, saving: Saving | undefined, right: string) {
  const { steps, target, drawAccuracy, margin, projected, collisions, independent } = projection;
  return paragraph(
    margin === null && `No vote within the limit on calls reaches ${formatGoal(target)}.`,
    `All ${plural(steps, 'step')} would be ${right} with probability ${formatPercent(projected)}${margin === null ? '' : ` at a vote margin of ${margin}`},`,
    `if each draw is ${right} ${formatPercent(drawAccuracy)} of the time, independently.`,
    independent ? 'There is no sign of dependence:' : 'Errors are not independent, so this is too hopeful:',
    `the first two draws were both wrong on ${collisions.observed} of ${plural(collisions.of, 'step')}, where chance gives ${collisions.expected.toFixed(1)}.`,
    saving !== undefined && referenceOverChain(projection, saving, right),
    'Everywhere else in this report, a task is one step.',
  );
}

function aside(title: string, body: Markup): Markup {
  return html`<aside><h2>${title}</h2>${body}</aside>\n`;
}

/** A search of the first release has no `constant`. */
function constantAnswer({ constant, goal }: GrowRecord): Markup | false {
  if (!constant) return false;
  const warnings = constantWarnings(constant, goal);
  const body = paragraph(describeConstant(constant), ...warnings);
  return warnings.length > 0 ? aside('Warning: the score can mislead here', body) : body;
}

export function limits({ explanation }: GrowRecord): Markup | false {
  const lines = explanation.map((line) => html`<li>${line}</li>`);
  return lines.length > 0 && aside('What limits the score', html`<ul>${lines}</ul>`);
}

/** The top of the report: all that a reader in a hurry needs. */
export function verdict(record: GrowRecord, chosen: Figures, saving: Saving | undefined): Markup {
  const { status, projection } = record;
  const evidence = EVIDENCE[record.evidence];
  const isCertified = status === 'certified';
  const coverage = chosen.coverage < 1 ? `; it answers ${formatPercent(chosen.coverage)}` : '';
  return html`<header id="verdict">
<p class="badges"><span class="domain">${record.domain}</span>
<span class="badge ${isCertified ? 'good' : 'warn'}">${isCertified ? 'Certified' : 'Not certified'}</span>
${evidence && html`<span class="badge">${evidence.label}</span>`}</p>
<h1>${headline(record)}</h1>
<div class="lede">${grounds(record)}</div>
${claimTable(record)}
<dl class="tiles">
${tile(`${sentenceCase(`${scoreWord(record)} on`)} ${chosen.rows} rows`, formatPercent(chosen.accuracy), `95% interval ${formatInterval(chosen)}${coverage}`)}
${costTile(chosen, saving?.unit)}
${saving && savingTiles(saving, record)}
</dl>
${constantAnswer(record)}
${saving && describeReference(saving, chosen, rightWord(record))}
${evidence && paragraph(evidence.caveat)}
${projection && aside('The whole chain: projected, not certified', describeProjection(projection, saving, rightWord(record)))}
${!isCertified && limits(record)}
</header>\n`;
}

export function provenance(record: GrowRecord, run: string): Markup {
  const { rows, candidates, searchCost, certificate } = record;
  const facts = [
    [
      'Rows',
      `${formatCount(rows.search)} search, ${formatCount(rows.training)} training, ${formatCount(rows.sealed)} sealed`,
    ],
    [
      'Search',
      `${plural(candidates, 'protocol')} measured with ${formatSpend(searchCost)}, stored draws and sealed rows included`,
    ],
    ['Run', run],
    ...(certificate
      ? [
          ['Protocol hash', certificate.hashes.protocol],
          ['Domain hash', certificate.hashes.domain],
        ]
      : []),
  ];
  return html`<footer><dl class="facts">${facts.map(([name, value]) => html`<dt>${name}</dt><dd>${value}</dd>`)}</dl>
<p>Made by Espalier. This file quotes search rows and model replies, and no sealed row.</p></footer>`;
}
