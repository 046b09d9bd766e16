import { readFileSync } from 'node:fs';

const api = JSON.parse(
  readFileSync(new URL('../research/fixtures/github-openapi.json', import.meta.url), 'utf8'),
);
const resolved = (schema) => (schema.$ref ? api.schemas[schema.$ref] : schema);
const variantsOf = (schema) => schema.oneOf ?? schema.anyOf;

/** The operation that GitHub's description gives to a request, with the path's variables. */
export function operationOf(method, pathname) {
  const fewestVariablesFirst = (a, b) => a.path.split('{').length - b.path.split('{').length;
  for (const operation of api.operations.toSorted(fewestVariablesFirst)) {
    const match = new RegExp(`^${operation.path.replace(/\{(\w+)\}/g, '(?<$1>[^/]+)')}$`).exec(pathname);
    if (match && operation.method === method) return { ...operation, variables: { ...match.groups } };
  }
  return undefined;
}

const PLACEHOLDERS = { uri: 'http://127.0.0.1/', 'date-time': '2026-01-01T00:00:00Z' };

/** Adds placeholders for the required fields that `value` leaves out. */
export function completed(reference, value) {
  const schema = resolved(reference);
  if (value === null || (value === undefined && schema.nullable)) return null;
  if (variantsOf(schema)) {
    const attempts = variantsOf(schema).map((variant) => completed(variant, value));
    return attempts.find((attempt) => departures(schema, attempt).length === 0) ?? value;
  }
  if (schema.type === 'array') return (value ?? []).map((item) => completed(schema.items, item));
  if (schema.type === 'object') {
    const names = new Set([...(schema.required ?? []), ...Object.keys(value ?? {})]);
    const fields = [...names].map((name) => [
      name,
      completed(schema.properties?.[name] ?? {}, value?.[name]),
    ]);
    return Object.fromEntries(fields);
  }
  const blank = { string: PLACEHOLDERS[schema.format] ?? '', boolean: false };
  return value ?? schema.enum?.[0] ?? blank[schema.type] ?? 0;
}

const IS = {
  string: (value) => typeof value === 'string',
  integer: Number.isInteger,
  number: Number.isFinite,
  boolean: (value) => typeof value === 'boolean',
  array: Array.isArray,
  object: (value) => typeof value === 'object' && !Array.isArray(value),
};

/**
 * Where a value departs from a schema. Stricter than a JSON Schema validator, it also reports each field that the
 * description does not name, so the client cannot come to rely on one.
 */
export function departures(reference, value, at = 'body') {
  const schema = resolved(reference);
  if (value === null) return schema.nullable ? [] : [`${at} is null`];
  if (variantsOf(schema)) {
    const fits = variantsOf(schema).some((variant) => departures(variant, value).length === 0);
    return fits ? [] : [`${at} fits no variant`];
  }
  if (schema.type && !IS[schema.type](value)) return [`${at} is no ${schema.type}`];
  if (schema.enum && !schema.enum.includes(value)) return [`${at} cannot be ${value}`];
  if (schema.format === 'date-time' && Number.isNaN(Date.parse(value))) return [`${at} is no time`];
  if (schema.format === 'uri' && !URL.canParse(value)) return [`${at} is no address`];
  if (schema.items) return value.flatMap((item, index) => departures(schema.items, item, `${at}.${index}`));
  if (!schema.properties) return [];
  return [
    ...(schema.required ?? []).filter((name) => !(name in value)).map((name) => `${at}.${name} is missing`),
    ...Object.entries(value).flatMap(([name, field]) =>
      schema.properties[name]
        ? departures(schema.properties[name], field, `${at}.${name}`)
        : [`${at}.${name} is unknown`],
    ),
  ];
}
