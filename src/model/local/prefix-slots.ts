/** What the choice needs to know about one cached token sequence. */
export interface Slot {
  /** The prompt that it last evaluated. */
  prompt: readonly number[];
  /** How many tokens that prompt found already there: the part that has proved worth keeping. */
  reused: number;
}

export function commonPrefixLength(a: readonly number[], b: readonly number[]): number {
  let length = 0;
  while (length < a.length && a[length] === b[length]) length++;
  return length;
}

/**
 * Picks the slot in which to evaluate `prompt`, from `slots` ordered by last use, oldest first.
 * The longest common prefix alone is not enough: all prompts share the chat template's opening, so two that
 * alternate would overwrite each other in one slot while the others stay empty.
 */
export function chooseSlot<T extends Slot>(slots: readonly T[], prompt: readonly number[]): T {
  const shared = (slot: T) => commonPrefixLength(slot.prompt, prompt);
  const alike = slots.filter(
    (slot) => shared(slot) > slot.prompt.length / 2 && shared(slot) > slot.reused * 0.75,
  );
  if (alike.length > 0) return best(alike, shared);
  const empty = slots.find((slot) => slot.prompt.length === 0);
  if (empty) return empty;
  const lost = (slot: T) => Math.max(0, slot.reused - shared(slot));
  // The newest slot is spared, because its prompt has had no chance to come again.
  return best(slots.slice(0, -1), (slot) => shared(slot) - lost(slot));
}

function best<T>(items: readonly T[], score: (item: T) => number): T {
  return items.reduce((leader, item) => (score(item) > score(leader) ? item : leader));
}
