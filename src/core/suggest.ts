function editDistance(a: string, b: string): number {
  let previous = Array.from({ length: b.length + 1 }, (_, index) => index);
  for (let i = 0; i < a.length; i++) {
    const row = [i + 1];
    for (let j = 0; j < b.length; j++) {
      const substitution = (previous[j] ?? 0) + (a[i] === b[j] ? 0 : 1);
      row.push(Math.min(substitution, (previous[j + 1] ?? 0) + 1, (row[j] ?? 0) + 1));
    }
    previous = row;
  }
  return previous[b.length] ?? 0;
}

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
