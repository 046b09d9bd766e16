import editDistance from 'leven';

/** The remedy for an unknown name: the nearest known one, or else the list. */
export function suggest(word: string, known: readonly string[]): string {
  if (known.length === 0) return 'None is defined; add one.';
  const typed = word.slice(0, 64).toLowerCase();
  const [nearest] = known
    .map((name) => ({ name, distance: editDistance(typed, name.slice(0, 64).toLowerCase()) }))
    .sort((a, b) => a.distance - b.distance);
  if (nearest && nearest.distance <= Math.max(1, Math.ceil(typed.length / 3))) {
    return `Did you mean \`${nearest.name}\`?`;
  }
  return `Use one of: ${known.slice(0, 24).join(', ')}${known.length > 24 ? ', …' : ''}.`;
}
