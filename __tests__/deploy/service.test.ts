import { existsSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { afterEach, describe, expect, test } from '@jest/globals';
import { installService, uninstallService } from '../../lib/deploy/install.ts';
import { installedService, serviceName } from '../../lib/deploy/installed.ts';
import { launchdPlist } from '../../lib/deploy/launchd.ts';
import { describeService } from '../../lib/deploy/service.ts';
import { systemdUnit } from '../../lib/deploy/systemd.ts';
import { serviceWarnings } from '../../lib/deploy/warnings.ts';
import { locate } from '../../lib/policy/location.ts';
import { AWKWARD } from '../support/machine.ts';
import { testWith } from '../support/needs.ts';
import { BIN, closeWorlds, World } from '../support/world.ts';

afterEach(closeWorlds);

const SETTINGS = { secrets: { A: { credential: 'a-key' }, B: { credential: 'a-key' } } };

function serviceOf(world, { settings = SETTINGS, name = AWKWARD, env = {}, ...options } = {}) {
  const config = world.write(join(name, 'settings.yaml'), settings);
  const root = dirname(config);
  const location = locate({ cwd: root, workdir: root, config, env: { ...world.env, HOME: root, ...env } });
  return describeService(location, { format: 'systemd', hardening: true, ...options });
}

const directives = (unit, name) => unit.match(new RegExp(`(?<=^${name}=).*`, 'gm')) ?? [];

describe('a unit', () => {
  const verify = (world, unit, ...flags) =>
    world.spawn(['systemd-analyze', ...flags, 'verify', '--recursive-errors=no', world.write('a.service', unit)]).done;

  testWith('systemd-analyze').each([
    ['systemd', true],
    ['systemd', false],
    ['systemd-system', true],
    ['systemd-system', false],
  ])('passes systemd-analyze verify: %s, hardening %s', async (format, hardening) => {
    const world = new World();
    const settings = { ...SETTINGS, socket_group: 'agents', socket: 's/s', sandbox: { writable: ['cache'] } };
    const unit = systemdUnit(serviceOf(world, { format, hardening, settings }));
    expect(await verify(world, unit, format === 'systemd' ? '--user' : '--system')).toMatchObject({
      code: 0,
      stderr: '',
    });
    expect(directives(unit, 'NoNewPrivileges')).toEqual(hardening ? ['yes'] : []);
    expect(directives(unit, 'StartLimitIntervalSec')).toEqual(['0']);
  });

  test('is refused for a group whose name systemd would read as two', () => {
    const settings = { ...SETTINGS, socket_group: 'domain users' };
    const service = serviceOf(new World(), { format: 'systemd-system', settings });
    expect(() => systemdUnit(service)).toThrow('cannot take the name in `socket_group`');
  });

  testWith('systemd-analyze')('would fail that check with a misspelt directive', async () => {
    const world = new World();
    expect((await verify(world, systemdUnit(serviceOf(world)).replace('KillMode', 'KillMood'))).code).toBe(1);
  });

  testWith('systemd-analyze')('for the system has an exposure level of at most 4', async () => {
    const world = new World();
    const path = world.write('a.service', systemdUnit(serviceOf(world, { format: 'systemd-system' })));
    const { code } = await world.spawn(['systemd-analyze', 'security', '--offline=true', '--threshold=40', path]).done;
    expect(code).toBe(0);
  });

  test('loads each credential once, from the store of its scope', () => {
    const world = new World();
    const loads = (format) => directives(systemdUnit(serviceOf(world, { format, name: 'p' })), 'LoadCredential');
    expect(loads('systemd')).toEqual([`a-key:${world.path('p/.config/credstore/a-key')}`]);
    expect(loads('systemd-system')).toEqual(['a-key:/etc/credstore/a-key']);
  });

  test.each(['a:b', 'a\\', 'a b', 'é'])('refuses the credential name %s', (credential) => {
    const service = serviceOf(new World(), { settings: { secrets: { A: { credential } } } });
    expect(() => systemdUnit(service)).toThrow('cannot name a systemd credential');
  });

  test.each(['root', '0', '../x', 'a\nUser=root', '%u', ''])('refuses the account %j', (user) => {
    expect(() => serviceOf(new World(), { format: 'systemd-system', user })).toThrow("cannot be the service's account");
  });
});

testWith('python3')('a plist gives its parser every path unchanged', async () => {
  const world = new World({}, { env: { PATH: process.env.PATH } });
  const service = serviceOf(world, { format: 'launchd', env: { PATH: '/usr/bin:.::bin:/bin:/usr/bin' } });
  const parse = 'import json, plistlib, sys; print(json.dumps(plistlib.loads(sys.stdin.buffer.read())))';
  const { stdout } = await world.spawn(['python3', '-c', parse], { input: launchdPlist(service) }).done;
  const [root, name] = [world.path(AWKWARD), serviceName(service.location)];
  expect(JSON.parse(stdout)).toEqual({
    Label: name,
    ProgramArguments: [process.execPath, '--', BIN, 'serve', '--workdir', root, '--config', `${root}/settings.yaml`],
    EnvironmentVariables: {
      HOME: root,
      XDG_CONFIG_HOME: `${root}/.config`,
      XDG_STATE_HOME: `${root}/.local/state`,
      PATH: '/usr/bin:/bin',
      CREDENTIALS_DIRECTORY: `${root}/.config/credstore`,
    },
    StandardErrorPath: `${root}/Library/Logs/${name}.log`,
    RunAtLoad: true,
    KeepAlive: { SuccessfulExit: false },
    ProcessType: 'Interactive',
    AbandonProcessGroup: true,
    HardResourceLimits: { Core: 0 },
  });
});

describe.each([
  ['systemd', systemdUnit],
  ['systemd-system', systemdUnit],
  ['launchd', launchdPlist],
])('the %s format', (format, render) => {
  test('holds no secret and no opt-out from the shell', () => {
    const env = {
      ANTHROPIC_API_KEY: 'marker',
      HTTPS_PROXY: 'http://me:marker@proxy.test',
      BERNSTEIN_SUPERVISOR_TOKEN: 'marker',
      BERNSTEIN_DISABLE_CREDENTIAL_SCOPING: 'marker',
    };
    const settings = { store: 'postgres://me:marker@db.test/x', secrets: { A: { env: 'ANTHROPIC_API_KEY' } } };
    expect(render(serviceOf(new World(), { format, env, settings }))).not.toContain('marker');
  });

  test('makes the paths named in the environment absolute', () => {
    const world = new World();
    const env = { BERNSTEIN_CREDENTIAL_POLICY_PATH: 'keys.yaml', BERNSTEIN_AUDIT_KEY_PATH: '../audit.key' };
    const text = render(serviceOf(world, { format, env, name: 'p' }));
    expect(text).toContain(world.path('p/keys.yaml'));
    expect(text).toContain(world.path('audit.key'));
  });

  test('takes a placeholder in a path as text', () => {
    expect(render(serviceOf(new World(), { format, name: '{{user}} $1' }))).toContain('/{{user}} $1/settings.yaml');
  });

  test.each(['a\nExecStartPre=x', 'a\rb', 'a\x1bb', 'a\uffffb'])('refuses the path %j', (name) => {
    expect(() => render(serviceOf(new World(), { format, name }))).toThrow('holds a control character');
  });
});

test.each([
  ['systemd', SETTINGS, 'credstore/a-key`, which does not exist'],
  ['launchd', { secrets: { A: { env: 'A' } } }, 'secret `A` comes from a variable'],
  ['systemd-system', {}, 'set `sandbox.required_for_detach: true`'],
])('%s with the settings %j earns a warning', (format, settings, warning) => {
  expect(serviceWarnings(serviceOf(new World(), { format, settings }))).toEqual([expect.stringContaining(warning)]);
});

describe('installing', () => {
  test.each(['systemd', 'launchd'])('%s is seen for that project alone, until it is removed', (format) => {
    const world = new World();
    expect(installedService(world.location)).toBeUndefined();
    const { path } = installService(world.location, format, 'text');
    expect(installedService(world.location)).toBe(path);
    expect(installedService(locate({ cwd: world.base, workdir: 'home', env: world.env }))).toBeUndefined();
    expect(uninstallService(world.location)).toMatchObject({ path, format });
    expect(installedService(world.location)).toBeUndefined();
    expect(() => uninstallService(world.location)).toThrow('service is installed for this project');
  });

  test('under launchd unloads the job first, since `bootstrap` fails on one that is loaded', () => {
    expect(installService(new World().location, 'launchd', 'text').next).toEqual([
      expect.stringMatching(/^launchctl bootout .* \|\| true$/),
      expect.stringMatching(/^launchctl bootstrap /),
    ]);
  });

  test('replaces a file that differs only when forced, and never adds a second format', () => {
    const { location } = new World();
    const { path } = installService(location, 'systemd', 'old');
    installService(location, 'systemd', 'old');
    expect(() => installService(location, 'systemd', 'new')).toThrow('a different service file');
    expect(() => installService(location, 'launchd', 'new', true)).toThrow('another format');
    expect(() => uninstallService(location, 'launchd')).toThrow('no launchd service');
    expect(readFileSync(path, 'utf8')).toBe('old');
    installService(location, 'systemd', 'new', true);
    expect(readFileSync(path, 'utf8')).toBe('new');
  });

  test("removal takes the unit's own link, and leaves drop-ins and other units", () => {
    const world = new World();
    const { path } = installService(world.location, 'systemd', 'text');
    const wants = dirname(world.write(join(dirname(path), 'default.target.wants/other.service'), ''));
    const dropIn = world.write(`${path}.d/override.conf`, '');
    symlinkSync(path, join(wants, basename(path)));
    uninstallService(world.location);
    expect(readdirSync(wants)).toEqual(['other.service']);
    expect(existsSync(dropIn)).toBe(true);
  });
});

test('the command installs what it prints, and says what to run next', async () => {
  const world = new World();
  const { path, name, next } = await world.json(['service', 'install', '--format', 'systemd']);
  expect(readFileSync(path, 'utf8')).toBe(await world.ok(['service', 'print', '--format', 'systemd']));
  expect(next).toEqual([`systemctl --user enable ${name}`, `systemctl --user restart ${name}`]);
  expect(await world.ok(['service', 'uninstall'])).toContain(`Removed ${path}\n`);
});

test.each([
  [['--user', 'bernstein'], {}, 2, '--user is for a system service'],
  [[], { sockit: 'x' }, 78, 'sockit'],
])('install %j with the settings %j writes nothing', async (flags, settings, code, message) => {
  const world = new World({}, { settings });
  expect(await world.cli(['service', 'install', ...flags])).toMatchObject({
    code,
    stderr: expect.stringContaining(message),
  });
  expect(installedService(world.location)).toBeUndefined();
});
