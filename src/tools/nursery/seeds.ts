import { literal } from '../../grow/moves/proposer/instruction.ts';
import type { ProtocolCandidate } from './candidate.ts';

const quorumSpec = (system: string) => `─── SYMBOLS ───
@plan : any = null
@review : any = null
@answer : any = null

─── ACTIONS ───
outline (action):
  task "{{task}}\\n\\nDo not answer yet. Say briefly what a right answer must satisfy."
  max tokens 300
  on success: @plan = result

solve (action):${system}
  task "Notes: {{@plan}}\\n\\n{{task}}"
  temperature 0 then 0.7
  flag spike 3
  flag check
  on success: @answer = result

draft (action):${system}
  task "{{task}}"
  temperature 0
  on success: @answer = result

review (action):
  task "{{task}}\\n\\nSomeone answered: {{@answer}}\\nSay briefly what is wrong with that, if anything."
  max tokens 300
  on success: @review = result

repair (action):${system}
  task "A draft was: {{@answer}}\\nIts review: {{@review}}\\n\\n{{task}}"
  temperature 0
  on success: @answer = result

sound (check):
  verify @answer

─── TREE ───
root = sequence {
  optional { action outline }
  selector {
    vote(ahead: 2, max: 5) { action solve }
    sequence {
      optional { action draft  action review }
      action repair
    }
  }
  check sound
}
`;

const decompositionSpec = (system: string) => `─── SYMBOLS ───
@steps : any = null
@work : any = null
@answer : any = null

─── ACTIONS ───
split (action):
  task "{{task}}\\n\\nDo not answer yet. List the smallest steps that lead to the answer."
  max tokens 300
  on success: @steps = result

work (action):
  task "{{task}}\\n\\nCarry out these steps, one at a time:\\n{{@steps}}"
  max tokens 500
  on success: @work = result

combine (action):${system}
  task "Working: {{@work}}\\n\\n{{task}}"
  temperature 0
  on success: @answer = result

─── TREE ───
root = sequence {
  optional { action split  action work }
  action combine
}
`;

/**
 * Two protocols that run in any domain. Their figures are illustrations, and were never measured. A `requirement`
 * becomes the system message of each action that answers.
 */
export function defaultProtocolSeeds(options?: { requirement?: string }): ProtocolCandidate[] {
  const requirement = options?.requirement?.trim();
  const system = requirement ? `\n  system ${JSON.stringify(literal(requirement))}` : '';
  const prices = { inputCostPer1M: 0.1, outputCostPer1M: 0.4 };
  return [
    {
      id: 'quorum-redflag-verifier',
      name: 'Vote with red flags, then review and repair',
      spec: quorumSpec(system),
      metrics: { p0: 0.7, c: 0.25, gamma: 0.02, validRate: 0.95, avgVotes: 3 },
      uncertainty: { consistency: 0.8, uncertainty: 0.2, confidence: 0.8 },
      selfImproving: { learnedGain: 0, diversity: 0.5, judgeAgreement: 0.8, exampleQuality: 0 },
      tokenEconomics: { inputTokens: 1600, outputTokens: 500, ...prices },
      decomposition: { modes: ['outline', 'vote', 'repair'], parallelism: 2 },
    },
    {
      id: 'maximal-decomposition',
      name: 'Split, work and combine',
      spec: decompositionSpec(system),
      metrics: { p0: 0.65, c: 0.2, gamma: 0.015, validRate: 0.95, avgVotes: 1 },
      uncertainty: { consistency: 0.7, uncertainty: 0.3, confidence: 0.7 },
      selfImproving: { learnedGain: 0, diversity: 0.5, judgeAgreement: 0.7, exampleQuality: 0 },
      tokenEconomics: { inputTokens: 1200, outputTokens: 600, ...prices },
      decomposition: { modes: ['split', 'work', 'combine'], parallelism: 1 },
    },
  ];
}
