import { readArguments } from './flags.ts';
import type { Flag } from './types.ts';
import type { Word } from './words.ts';

/** A program that runs another. Lists are separated by spaces. A long option with `=VALUE` needs no entry. */
export interface Wrapper {
  /** The options that take a value. */
  valued?: string;
  switches?: string;
  /** The options with which it runs no command. */
  stops?: string;
  /** The options whose value holds the command. */
  hides?: string;
  /** How many words stand between its options and the command, or `--` if that ends them. */
  operands?: number | '--';
  /** What the next word is, if not a program. With `subcommand`, it runs only what an entry of two words says. */
  runs?: 'package' | 'file' | 'script' | 'subcommand';
  /** Whether `NAME=value` words may come before the command. */
  assigns?: boolean;
  /** The options that unset the variable in their value. */
  unsets?: string;
  /** The options that drop every variable. */
  clears?: string;
  /** Set if it drops every variable by default: the options that prevent that. */
  keeps?: string;
  /** Whether it may set variables from files of its own. */
  loads?: boolean;
  /** Whether it takes the command's options for its own, up to a `--`. */
  takesOptions?: boolean;
  /** Whether it may drop a `--` that follows the program. */
  dropsDashes?: boolean;
  /** Whether its versions differ in how they hand arguments on. */
  varies?: boolean;
}

const NPM = {
  valued: '-p --package -w --workspace --registry --cache --prefix --loglevel',
  switches:
    '-y -q -s -g --yes --no --no-install --quiet --silent --offline --prefer-offline --prefer-online --ignore-scripts',
  hides: '-c --call --cal',
  stops: '-v -h',
  runs: 'package',
} as const;
const PNPM = {
  valued: '-C --dir -F --filter --package --allow-build --reporter',
  switches: '-s --silent -w --workspace-root',
  runs: 'package',
} as const;
const YARN = {
  valued: '-p --package --cwd',
  switches: '-q --quiet -s --silent',
  runs: 'package',
  dropsDashes: true,
} as const;
const BUN = {
  valued: '-p --package --cwd',
  switches: '-b --bun --silent --no-install',
  runs: 'package',
  loads: true,
  dropsDashes: true,
} as const;
const UV = {
  valued: `--from -w --with --with-editable --with-requirements -p --python --project --directory --package --extra
    --group --env-file --index --index-url --default-index --cache-dir`,
  switches: `-q --quiet -v --verbose -m --module -n --no-cache --isolated --offline --frozen --locked --no-sync
    --no-project --no-dev --active --all-extras --refresh`,
  runs: 'package',
  loads: true,
} as const;
const SHELL = {
  valued: '-o -O --rcfile --init-file',
  switches: '-a -c -e -f -i -l -u -v -x -C -E --login --noprofile --norc --posix --no-rcs',
  stops: '-n',
  runs: 'script',
  loads: true,
} as const;
const GROUP = { runs: 'subcommand' } as const;

/** Each key lists names: a program, or a program and its subcommands joined by `/`. */
const TABLE: Record<string, Wrapper> = {
  env: {
    valued: '-u --unset -C --chdir -a --argv0 -P',
    switches: '- -i --ignore-environment -0 --null -v --debug --default-signal --ignore-signal --block-signal',
    hides: '-S --split-string',
    unsets: '-u --unset',
    clears: '- -i --ignore-environment',
    assigns: true,
  },
  'timeout gtimeout': {
    valued: '-k --kill-after -s --signal',
    switches: '-f --foreground -p --preserve-status -v --verbose',
    operands: 1,
  },
  nice: { valued: '-n --adjustment', switches: '-0 -1 -2 -3 -4 -5 -6 -7 -8 -9' },
  'nohup busybox builtin chronic unbuffer corepack': {},
  'stdbuf gstdbuf': { valued: '-i -o -e --input --output --error' },
  setsid: { switches: '-c --ctty -f --fork -w --wait' },
  'time gtime': {
    valued: '-f --format -o --output',
    switches: '-a --append -l -p --portability -q --quiet -v --verbose',
  },
  ionice: { valued: '-c --class -n --classdata', switches: '-t --ignore', stops: '-p -P -u' },
  chrt: { switches: '-b --batch -f --fifo -i --idle -o --other -r --rr -R -v', stops: '-p -m', operands: 1 },
  taskset: { switches: '-a --all-tasks -c --cpu-list', stops: '-p', operands: 1 },
  flock: {
    valued: '-w --wait --timeout -E --conflict-exit-code',
    switches: '-s --shared -x -e --exclusive -n --nb --nonblock -o --close -F --no-fork --verbose',
    operands: 1,
  },
  'prlimit eatmydata torsocks': {},
  'setarch setarch/x86_64 setarch/i386 setarch/i686 setarch/aarch64 linux32 linux64': {
    switches: '-R --addr-no-randomize -L -3 -B -v',
  },
  'proxychains proxychains4': { valued: '-f', switches: '-q' },
  'tini dumb-init': { switches: '-s -g -v -c' },
  strace: { valued: '-e -o -s -P', switches: '-f -c -q -t -T -v -y' },
  caffeinate: { valued: '-t -w', switches: '-d -i -m -s -u' },
  sudo: {
    valued: '-u --user -g --group -D --chdir -p --prompt -C -T',
    switches:
      '-E --preserve-env -H --set-home -n --non-interactive -A --askpass -S --stdin -k -P -i --login -s --shell',
    stops: '-l --list -e --edit',
    keeps: '-E --preserve-env',
    assigns: true,
    loads: true,
  },
  doas: { valued: '-u', switches: '-n', keeps: '' },
  command: { switches: '-p', stops: '-v -V' },
  exec: { valued: '-a', switches: '-c -l', clears: '-c' },

  npx: NPM,
  npm: { ...NPM, ...GROUP },
  'npm/exec npm/x': { ...NPM, takesOptions: true },
  'pnpm pnpx pnpm/dlx pnpm/exec': PNPM,
  'yarn yarn/dlx yarn/run': YARN,
  'yarn/exec': { ...YARN, varies: true },
  'bun bunx bun/x bun/run': BUN,
  'uvx uv/run uv/tool/run': UV,
  'uv uv/tool': { ...UV, ...GROUP },
  'pipx/run': { valued: '--spec --python --index-url --pip-args', switches: '-q --quiet --no-cache', runs: 'package' },

  'pipx asdf volta fnm direnv pyenv nodenv poetry pipenv pdm pixi conda mamba micromamba deno': GROUP,
  mise: { valued: '-C --cd -E --env', switches: '-q --quiet -y --yes', ...GROUP },
  'mise/exec mise/x': { valued: '-C --cd -E --env -j --jobs', hides: '-c --command', operands: '--', loads: true },
  'asdf/exec pyenv/exec nodenv/exec poetry/run pipenv/run pdm/run': { loads: true },
  'pixi/run conda/run mamba/run micromamba/run': {
    valued: '-n --name -p --prefix -e --environment --cwd',
    switches: '--no-capture-output --live-stream',
    loads: true,
  },
  'volta/run': { valued: '--node --npm --pnpm --yarn', switches: '--bundled-npm --no-yarn --quiet', hides: '--env' },
  'fnm/exec': { valued: '--using' },
  'direnv/exec': { operands: 1, loads: true },

  'node nodejs': {
    valued: '-r --require --import --loader -C --conditions --env-file',
    switches: '--no-warnings --no-deprecation --enable-source-maps --use-system-ca --use-openssl-ca --inspect',
    stops: '-e --eval -p --print -c --check -v',
    runs: 'file',
    loads: true,
  },
  'deno/run': { switches: '-A --allow-all -q --quiet', runs: 'package' },
  python: { valued: '-W -X', switches: '-m -u -B -E -I -O -P -s -S', stops: '-c -V', runs: 'file' },
  'sh bash dash ash ksh zsh': SHELL,
  fish: { ...SHELL, varies: true },
};

export const WRAPPERS: ReadonlyMap<string, Wrapper> = new Map(
  Object.entries(TABLE).flatMap(([names, wrapper]) => names.split(' ').map((name) => [name, wrapper] as const)),
);

/** Programs that take an agent's name as data, or, as this one does, have it judged in a launch of its own. */
export const RUNS_NO_AGENT = `bernstein-supervisor which whereis type hash echo printf test [ [[ for case ls cat head tail file
  stat readlink realpath grep egrep rg ag sed awk git gh man cp mv rm ln mkdir touch chmod cd diff tar ps pgrep pkill
  killall brew pip pip3 install add remove uninstall update upgrade make just pytest jest vitest eslint prettier ruff
  mypy du wc tree rsync zip unzip`;

/** After one of these an agent's name is a value, as in `--agent codex` and `find -name claude`. */
export const NAMING_OPTIONS = `--agent --adapter --cli --tool --provider --backend --engine --model --name --tag --label
  --filter --only --target --profile --user -name -iname -m -k -t`;

/** Programs that have a server, which is in nobody's lease, run the command. */
export const HANDS_OVER = 'tmux screen zellij systemd-run launchctl pm2';

interface WrapperOptions {
  options: Flag[];
  /** The words after them. */
  rest: readonly Word[];
  /** Whether a `--` ended them. */
  isClosed: boolean;
  /** The first option that leaves it unclear where the command starts. */
  unknown?: string;
}

/** Reads a wrapper's own options, which end at its first operand. */
export function readOptions(wrapper: Wrapper, words: readonly Word[]): WrapperOptions {
  const options: Flag[] = [];
  const valued = wrapper.valued?.split(/\s+/) ?? [];
  let index = 0;
  while (words[index]?.text.startsWith('-')) {
    const text = words[index++]?.text ?? '';
    if (text === '--') return { options, rest: words.slice(index), isClosed: true };
    for (const { name, value } of text === '-' ? [{ name: text }] : readArguments([text], { valued }).flags) {
      const isKnown = value !== undefined || valued.includes(name) || isIn(wrapper.switches, name);
      if (isIn(wrapper.stops, name) || name === '--help' || name === '--version')
        return { options, rest: [], isClosed: false };
      if (!isKnown || isIn(wrapper.hides, name)) return { options, rest: words, isClosed: false, unknown: name };
      options.push({ name, value: value ?? (valued.includes(name) ? words[index++]?.text : undefined) });
    }
  }
  return { options, rest: words.slice(index), isClosed: false };
}

export function isIn(list: string | undefined, name: string): boolean {
  return name !== '' && (list?.split(/\s+/).includes(name) ?? false);
}
