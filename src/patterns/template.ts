import { asText, ownPath } from '../core/json.ts';

export interface TemplateNode {
  render(values?: Record<string, unknown>): string;
}

/** Fills each `${name}` in one pass, so that a value is never read as a template. Unknown names stay. */
export function fill(template: TemplateNode | string, values: Record<string, unknown> = {}): string {
  if (typeof template !== 'string') return template.render(values);
  return template.replace(/\$\{ ?([\w.]+) ?\}/g, (placeholder, name: string) => {
    const value = ownPath(values, name);
    return value === undefined ? placeholder : asText(value);
  });
}

/** A labelled paragraph, or nothing when there is no text for it. */
export function block(label: string, text: unknown): string {
  return text ? `${label}: ${asText(text)}\n\n` : '';
}
