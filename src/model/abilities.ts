import type { NamedModel } from './types.ts';

/** What a search may do with a model. */
export interface Abilities {
  /** Its replies depend on the prompt, so prompts, critiques and probes can change them. */
  readsPrompt: boolean;
  /** Its draws were made beforehand, so taking more costs the user nothing. */
  isFreeToSample: boolean;
  /** The ways in which it may be able to state a confidence, the cheapest first. */
  confidences: ('logprob' | 'ptrue')[];
}

/** The one place that turns what a model states about itself into what can be done with it. */
export function abilitiesOf({ ignoresPrompt, source, hasConfidences }: NamedModel): Abilities {
  return {
    readsPrompt: !ignoresPrompt,
    isFreeToSample: source === 'recorded',
    confidences: ignoresPrompt ? (hasConfidences ? ['logprob'] : []) : ['logprob', 'ptrue'],
  };
}

export const readsPrompt = (model: NamedModel): boolean => abilitiesOf(model).readsPrompt;
