import { join } from 'node:path';
import type { Observed } from '../../admission/types.ts';
import { UsageError } from '../../common/errors.ts';
import { firstOf, lastValue, splitAssignment } from '../flags.ts';
import { PLACEHOLDER_VARIABLE, PROVIDERS } from '../providers.ts';
import type { Adapter, Flag } from '../types.ts';

/** Only what this matches is quoted: where the `=` was forgotten, the rest of the word is a value. */
const PROVIDER_SETTING = /^(model_providers?|openai_base_url|chatgpt_base_url|oss_provider)\b[\w.-]*/;

export const codex: Adapter = {
  id: 'codex',
  programs: ['codex'],
  package: '@openai/codex',
  usualKeys: PROVIDERS.openai.keys,
  syntax: { valued: ['-m', '--model', '-c', '--config', '-a', '-C', '-i', '-o', '-p', '-s'] },
  model: {
    read: (flags) => lastValue(flags, ['-m', '--model']) ?? configured(flags, 'model'),
    write: (model) => [`--model=${model}`],
  },
  endpoint: {
    read: (flags) =>
      flags.some(({ name }) => name === '--oss')
        ? { value: '', source: "the command's --oss" }
        : configured(flags, endpointKey(flags)),
    write: (url, flags) => configure({ [endpointKey(flags)]: url }),
  },
  settings: ['CODEX_HOME'],
  broker: {
    providers: ['openai'],
    // A provider of its own also keeps codex off its shared background server, which holds an earlier launch's token.
    attach: ({ urlOf }) => ({
      args: configure({
        model_provider: 'bernstein',
        'model_providers.bernstein.name': 'bernstein',
        'model_providers.bernstein.base_url': urlOf('openai'),
        'model_providers.bernstein.env_key': PLACEHOLDER_VARIABLE,
      }),
    }),
    escapeIn: (flags) => {
      const [setting] = overridesIn(flags).flatMap(({ name }) => PROVIDER_SETTING.exec(name)?.[0] ?? []);
      return setting ? `-c ${setting}` : firstOf('--oss', '--local-provider', '--cloud', '--remote')(flags);
    },
  },
  mcpArgs: ({ name, url, tokenVariable }) =>
    configure({
      [`mcp_servers.${name}.url`]: url,
      [`mcp_servers.${name}.bearer_token_env_var`]: tokenVariable,
      [`mcp_servers.${name}.default_tools_approval_mode`]: 'approve',
      // Otherwise the first turn starts without a server that has not answered yet.
      [`mcp_servers.${name}.required`]: true,
    }),
  configPaths: (home, env) => [env.CODEX_HOME || join(home, '.codex')],
};

function endpointKey(flags: readonly Flag[]): string {
  const provider = configured(flags, 'model_provider')?.value ?? 'openai';
  return provider === 'openai' ? 'openai_base_url' : `model_providers.${provider}.base_url`;
}

/** These values are written alike in JSON and TOML. */
function configure(settings: Record<string, string | boolean>): string[] {
  return Object.entries(settings).flatMap(([key, value]) => ['-c', `${key}=${JSON.stringify(value)}`]);
}

function overridesIn(flags: readonly Flag[]): Flag[] {
  return flags
    .filter(({ name }) => name === '-c' || name === '--config')
    .map(({ value }) => splitAssignment(value ?? ''))
    .map(({ name, value }) => ({ name: name.trim(), value: value?.trim() }));
}

/** Codex reads a value as TOML, or failing that as text. Escapes, comments and tables are not followed here. */
function configured(flags: readonly Flag[], key: string): Observed | undefined {
  const last = overridesIn(flags).findLast(({ name }) => name === key || key.startsWith(`${name}.`));
  if (last === undefined) return undefined;
  const plain = last.name === key && /^(["']?)([^"'\\]*)\1$/.exec(last.value ?? '');
  if (plain) return { value: plain[2] ?? '', source: `the command's -c ${key}` };
  throw new UsageError(`cannot read \`${key}\` from the command's \`-c ${last.name}\``, {
    hint: `write it as \`-c ${key}=VALUE\`, with no escapes`,
  });
}
