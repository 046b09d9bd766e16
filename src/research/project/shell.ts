/** Words as one POSIX shell command, none of them expanded. */
export function shellCommand(words: string[]): string {
  return words
    .map((word) => (/[^\w./:=-]|^$/.test(word) ? `'${word.split("'").join(`'"'"'`)}'` : word))
    .join(' ');
}
