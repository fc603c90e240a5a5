// The real cargo, in a network namespace with a registry of the test's own.
import { execFileSync } from 'node:child_process';
import { createServer } from 'node:http';
import { dirname } from 'node:path';
import { afterEach, expect } from '@jest/globals';
import { INTERNET_NEEDS, Internet } from '../support/internet.ts';
import { testWith } from '../support/needs.ts';
import { closeWorlds } from '../support/world.ts';

let internet;
afterEach(async () => {
  await closeWorlds();
  internet?.close();
});

const test = testWith('cargo', 'rustc', 'bwrap', ...INTERNET_NEEDS);
const PROFILE = '.bernstein/profile.yaml';
const mirror = (url) => `[source.crates-io]\nreplace-with = "mirror"\n[source.mirror]\nregistry = "${url}"\n`;

test("`init` lists the user's cargo index and the host of its files, and calls neither", async () => {
  internet = await Internet.open();
  const registry = ({ url }, response) =>
    url === '/config.json' ? response.end('{"dl": "http://files.test/{crate}"}') : response.writeHead(404).end();
  await internet.listen(createServer(registry), 8080);
  const toolchain = execFileSync('rustc', ['--print', 'sysroot']).toString().trim();
  const worldWith = (config) => {
    const world = internet.world({
      'Cargo.toml': '[package]\nname = "a"\nversion = "0.0.0"\n[lib]\npath = "a"\n[dependencies]\nb = "*"\n',
      '.cargo/config.toml': mirror('sparse+http://of-the-project.test/'),
      '../home/.cargo/config.toml': config,
    });
    Object.assign(world.env, { PATH: `${toolchain}/bin:${world.env.PATH}`, no_proxy: '*' });
    return world;
  };
  const listed = async (world) => {
    internet.asked = [];
    await world.ok(['init']);
    expect(internet.asked).toEqual([]);
    return world.read(PROFILE).match(/[\w-]+\.test(:\d+)?/g);
  };

  const used = worldWith(mirror('sparse+http://index.test:8080/'));
  await used.spawn(['cargo', 'fetch', '--manifest-path', used.path('Cargo.toml')], { cwd: dirname(used.project) }).done;
  expect(await listed(used)).toEqual(['index.test:8080', 'files.test']);
  expect(await listed(worldWith(mirror('https://git.test/index')))).toEqual(['git.test']);
});
