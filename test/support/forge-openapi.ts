// Cuts test/research/fixtures/github-openapi.json out of GitHub's published description (npm: @octokit/openapi).
// Usage: npx tsx test/support/forge-openapi.ts PACKAGE_FOLDER > test/research/fixtures/github-openapi.json
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

const OPERATIONS =
  `users/get-authenticated rate-limit/get repos/get repos/update issues/list-for-repo issues/create
  issues/get issues/update issues/add-assignees issues/list-comments-for-repo issues/list-comments
  issues/create-comment issues/delete-comment pulls/list pulls/create pulls/get pulls/update pulls/list-files
  pulls/merge`.split(/\s+/);
const KEYWORDS = 'type format enum nullable required items properties oneOf anyOf allOf $ref'.split(' ');

const read = (name) => readFileSync(join(process.argv[2], name), 'utf8');
const api = JSON.parse(read('generated/api.github.com.json'));
const follow = (node) =>
  node.$ref
    ? node.$ref
        .split('/')
        .slice(1)
        .reduce((at, key) => at[key], api)
    : node;
const mapValues = (object, change) =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value, key)]));
const schemas = {};

/** Keeps what constrains a value, and drops the prose. */
function bare(schema) {
  if (schema.$ref) {
    const name = schema.$ref.split('/').at(-1);
    if (!(name in schemas)) {
      schemas[name] = {};
      schemas[name] = bare(follow(schema));
    }
    return { $ref: name };
  }
  const kept = Object.fromEntries(Object.entries(schema).filter(([key]) => KEYWORDS.includes(key)));
  return mapValues(kept, (value, key) => {
    if (key === 'properties') return mapValues(value, bare);
    if (key === 'items') return bare(value);
    return key.endsWith('Of') ? value.map(bare) : value;
  });
}

function bodyOf(holder) {
  const schema = holder && follow(holder).content?.['application/json']?.schema;
  return schema ? bare(schema) : null;
}

const operations = Object.entries(api.paths).flatMap(([path, methods]) =>
  Object.entries(methods)
    .filter(([, operation]) => OPERATIONS.includes(operation.operationId))
    .map(([method, operation]) => ({
      id: operation.operationId,
      method: method.toUpperCase(),
      path,
      query: (operation.parameters ?? [])
        .map(follow)
        .flatMap((each) => (each.in === 'query' ? [each.name] : [])),
      request: bodyOf(operation.requestBody),
      responses: mapValues(operation.responses, bodyOf),
    })),
);

const source = `@octokit/openapi ${api.info.version}, api.github.com.json`;
console.log(JSON.stringify({ source, license: read('LICENSE'), operations, schemas }));
