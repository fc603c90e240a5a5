// What each agent keeps in the home directory. Whatever is not listed here starts empty in the private home.
import { readdirSync } from 'node:fs';
import { basename, isAbsolute, join } from 'node:path';
import type { Variables } from '../../common/environment.ts';
import { isObject, parseObject } from '../../common/json.ts';
import { ifReachable, readPlain } from '../paths.ts';
import { codexProfile, codexSettings } from './codex.ts';

export interface AgentFiles {
  /** Its directories. Instructions and scripts directly in the first are shown. */
  directories: string[];
  /** The directory above them that a variable names. It is private as a whole, so that srt can move it. */
  root?: string;
  /** Read-only. */
  shown: string[];
  /** Files that it rewrites, of which it gets a copy. */
  copied: string[];
  /** Narrows a copy that is JSON, in place. */
  narrow?(path: string, fields: Record<string, unknown>): void;
  /** Adapts a copy that is not JSON. With no text, the host has no such file. */
  adapt?(path: string, text: string | undefined): string | undefined;
  logins: string[];
  /** It saves its login by renaming a file into place, and fails if it cannot, as it would on a mount. */
  renamesLogin?: boolean;
  /** The host's directory for this project's transcripts, where it is inside, and a file that claims it on the host. */
  transcripts?(): { host: string; inside?: string; claim?: [path: string, text: string] }[];
}

/** `projects` are the directories whose settings and transcripts are this project's. The first is the working one. */
export type Place = { home: string; env: Variables; projects: readonly string[]; key: string };

const under = (directory: string, names: string) => {
  const prefix = join(directory, '/');
  return names.split(' ').map((name) => prefix + name);
};
const xdg = ({ home, env }: Place, name: string, fallback: string) => env[name] || join(home, fallback);

export const AGENTS = new Map<string, (place: Place) => AgentFiles>(
  Object.entries({
    claude,
    codex,
    gemini,
    qwen: ({ home, env }) => likeGemini(env.QWEN_HOME || join(home, '.qwen')),
    opencode: (place) => {
      const config = join(xdg(place, 'XDG_CONFIG_HOME', '.config'), 'opencode');
      const data = join(xdg(place, 'XDG_DATA_HOME', '.local/share'), 'opencode');
      return {
        directories: [config, data],
        shown: under(config, 'agent agents command commands plugin plugins skill skills tool tools themes'),
        copied: under(config, 'opencode.json opencode.jsonc config.json tui.json package.json'),
        logins: [join(data, 'auth.json')],
      };
    },
    copilot: ({ home, env }) => {
      const directory = env.COPILOT_HOME || join(home, '.copilot');
      const [shown, copied] = [
        under(directory, 'agents skills hooks instructions'),
        under(directory, 'settings.json mcp-config.json'),
      ];
      return { directories: [directory], shown, copied, logins: [join(directory, 'config.json')] };
    },
    aider: ({ home }) => ({
      directories: [join(home, '.aider')],
      shown: under(home, '.aider.model.settings.yml .aider.model.metadata.json'),
      copied: [join(home, '.aider.conf.yml')],
      logins: [join(home, '.aider/oauth-keys.env')],
    }),
    goose: (place) => {
      const root = place.env.GOOSE_PATH_ROOT ?? '';
      const directory = isAbsolute(root)
        ? join(root, 'config')
        : join(xdg(place, 'XDG_CONFIG_HOME', '.config'), 'goose');
      const [shown, copied] = [
        under(directory, '.goosehints recipes'),
        under(directory, 'config.yaml permission.yaml'),
      ];
      return { directories: [directory], root, shown, copied, logins: [join(directory, 'secrets.yaml')] };
    },
    cursor: (place) => {
      const directory = place.env.CURSOR_CONFIG_DIR || join(place.home, '.cursor');
      const config = join(xdg(place, 'XDG_CONFIG_HOME', '.config'), 'cursor');
      return {
        directories: [directory],
        shown: under(directory, 'rules commands hooks hooks.json'),
        copied: [...under(directory, 'cli-config.json mcp.json'), join(config, 'cli-config.json')],
        logins: [join(config, 'auth.json')],
      };
    },
    amp: (place) => {
      const directory = join(xdg(place, 'XDG_CONFIG_HOME', '.config'), 'amp');
      const logins = [join(xdg(place, 'XDG_DATA_HOME', '.local/share'), 'amp/secrets.json')];
      return { directories: [directory], shown: [], copied: [join(directory, 'settings.json')], logins };
    },
  } satisfies Record<string, (place: Place) => AgentFiles>),
);

function claude({ home, env, projects }: Place): AgentFiles {
  const directory = env.CLAUDE_CONFIG_DIR || join(home, '.claude');
  const state = join(env.CLAUDE_CONFIG_DIR || home, '.claude.json');
  // It shortens a longer name with a hash of its own.
  const names = projects.map((path) => path.replace(/[^a-zA-Z\d]/g, '-')).filter((name) => name.length <= 200);
  return {
    directories: [directory],
    shown: under(directory, 'agents commands hooks local output-styles rules scripts skills themes workflows').concat(
      under(directory, 'plugins/cache plugins/marketplaces'),
    ),
    copied: [state, ...under(directory, 'settings.json settings.local.json keybindings.json')].concat(
      under(directory, 'plugins/installed_plugins.json plugins/known_marketplaces.json'),
    ),
    narrow: (path, fields) => {
      if (path !== state) return;
      fields.projects = only(fields.projects, projects);
      fields.githubRepoPaths = undefined;
    },
    logins: [join(directory, '.credentials.json')],
    transcripts: () => names.map((name) => ({ host: join(directory, 'projects', name) })),
  };
}

function codex({ home, env, key }: Place): AgentFiles {
  const directory = env.CODEX_HOME || join(home, '.codex');
  const names = ifReachable(() => readdirSync(directory)) ?? [];
  const profiles = names.filter((name) => name.endsWith('.config.toml')).map((name) => join(directory, name));
  return {
    directories: [directory],
    shown: [...under(directory, 'agents hooks packages prompts skills/*'), join(home, '.agents/skills')],
    copied: [...under(directory, 'config.toml hooks.json rules/default.rules'), ...profiles],
    adapt: (path, text) => (basename(path) === 'config.toml' ? codexSettings(text) : text && codexProfile(text)),
    logins: [join(directory, 'auth.json')],
    renamesLogin: true,
    // It files every project's sessions together, by date, and finds one by its id at any depth.
    transcripts: () => [{ host: join(directory, 'sessions', key), inside: join(directory, 'sessions') }],
  };
}

function gemini({ home, env, projects }: Place): AgentFiles {
  const directory = join(env.GEMINI_CLI_HOME || home, '.gemini');
  const files = likeGemini(directory);
  const [cwd = ''] = projects;
  const registry = join(directory, 'projects.json');
  return {
    ...files,
    root: env.GEMINI_CLI_HOME,
    shown: [...files.shown, join(home, '.agents/skills')],
    copied: [...files.copied, registry],
    narrow: (path, fields) => {
      if (path === registry) fields.projects = only(fields.projects, [cwd]);
    },
    transcripts: () => {
      const known = only(parseObject(readPlain(registry)?.toString())?.projects, [cwd])[cwd];
      const slug =
        basename(cwd)
          .toLowerCase()
          .replace(/[^a-z\d]+/g, '-')
          .replace(/^-|-$/g, '') || 'project';
      const own = join(directory, 'tmp', typeof known === 'string' ? basename(known) : slug);
      const claim = join(own, '.project_root');
      const isOurs = (readPlain(claim)?.toString().trim() ?? cwd) === cwd;
      return isOurs ? [{ host: join(own, 'chats'), claim: [claim, cwd] }] : [];
    },
  };
}

function likeGemini(directory: string): AgentFiles {
  return {
    directories: [directory],
    shown: under(directory, 'agents commands extensions hooks policies skills'),
    copied: under(directory, 'settings.json trustedFolders.json trusted_hooks.json google_accounts.json'),
    logins: under(directory, 'oauth_creds.json .env'),
  };
}

function only(fields: unknown, keys: readonly string[]): Record<string, unknown> {
  return Object.fromEntries(Object.entries(isObject(fields) ? fields : {}).filter(([key]) => keys.includes(key)));
}
