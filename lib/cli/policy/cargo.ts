// A stable cargo prints no setting. So it is given a dependency to look up and a proxy that cannot be used, and its error
// names the index. The index in turn names the host of its files, which cargo has on disk once it has used that index.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { entriesIn } from '../../sandbox/paths.ts';
import { readIfPresent } from '../../system/files.ts';
import { type HelperOptions, runHelper } from '../../system/helper-program.ts';
import { homeDirectory } from '../../system/home.ts';

const MANIFEST =
  '[package]\nname = "asking"\nversion = "0.0.0"\n[lib]\npath = "none"\n[dependencies]\nnot-a-crate = "*"\n[workspace]\n';

const WITH_NO_NETWORK = {
  ...{ CARGO_HTTP_PROXY: 'none://none', NO_PROXY: '', no_proxy: '', CARGO_NET_GIT_FETCH_WITH_CLI: 'false' },
  ...{ CARGO_NET_OFFLINE: 'false', CARGO_NET_RETRY: '0', RUSTUP_AUTO_INSTALL: '0' },
};

export async function askCargo(argv: readonly string[], options: HelperOptions): Promise<string[]> {
  const directory = mkdtempSync(join(tmpdir(), 'bernstein-cargo-'));
  try {
    const manifest = join(directory, 'Cargo.toml');
    writeFileSync(manifest, MANIFEST);
    const env = { ...options.env, ...WITH_NO_NETWORK };
    const { stderr } = await runHelper([...argv, '--manifest-path', manifest], { ...options, env });
    const index = URL.parse(/failed to (?:download from|fetch) `(https?:[^`]+)`/.exec(stderr)?.[1] ?? '');
    return index ? [index.href, ...downloadUrls(index, env)] : [];
  } finally {
    rmSync(directory, { recursive: true, force: true });
  }
}

function downloadUrls({ hostname }: URL, env: HelperOptions['env']): string[] {
  const indexes = join(env.CARGO_HOME || join(homeDirectory(env), '.cargo'), 'registry/index');
  return entriesIn(indexes)
    .filter(({ name }) => name.replace(/-\w+$/, '') === hostname)
    .flatMap(
      ({ name }) => /"dl"\s*:\s*"([^"]+)"/.exec(readIfPresent(join(indexes, name, 'config.json')) ?? '')?.[1] ?? [],
    );
}
