import { type Environment, redacted } from '../forge/address.ts';

const FORGE_CREDENTIALS =
  /^((GITHUB|GH|GITEA|FORGEJO)_\w*(TOKEN|PAT|PASSWORD|SECRET)\w*|GIT_CONFIG_(COUNT|PARAMETERS|KEY_\d+|VALUE_\d+))$/i;
/** Set by git in a hook or an alias. They would point our commands at another checkout. */
const GIT_LOCATION = /^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|PREFIX)$/;

export const basicCredentials = (token: string): string =>
  Buffer.from(`x-access-token:${token}`).toString('base64');

/** The environment without any forge's token, under its usual name or any other. */
export function withoutToken(env: Environment, token?: string): Environment {
  return Object.fromEntries(
    Object.entries(env).filter(
      ([name, value = '']) =>
        !FORGE_CREDENTIALS.test(name) &&
        !GIT_LOCATION.test(name) &&
        (!token || redacted(value, token) === value),
    ),
  );
}

/** Git settings as variables, which unlike flags do not show in a process listing. */
export function gitSettings(settings: [key: string, value: string][]): Environment {
  const variables = settings.flatMap(([key, value], index) => [
    [`GIT_CONFIG_KEY_${index}`, key],
    [`GIT_CONFIG_VALUE_${index}`, value],
  ]);
  return { GIT_CONFIG_COUNT: String(settings.length), ...Object.fromEntries(variables) };
}
