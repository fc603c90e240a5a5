import { chmodSync } from 'node:fs';
import { afterEach, expect, jest, test } from '@jest/globals';
import { bwrapRemedy, probeBackends } from '../../lib/sandbox/backends/probe.ts';
import { previewSandbox } from '../../lib/sandbox/enter.ts';
import { request } from '../support/sandbox.ts';
import { closeWorlds, World } from '../support/world.ts';

afterEach(closeWorlds);
afterEach(() => void jest.restoreAllMocks());

/** A world whose only backend is a script. */
function withBackend(name, script) {
  const world = new World();
  chmodSync(world.write(`../bin/${name}`, `#!/bin/sh\n${script}\n`), 0o755);
  world.env.PATH = world.path('../bin');
  return world;
}

test.each([
  ['bwrap', 'echo "bwrap: setting up uid map: Permission denied" >&2; exit 1', 'setting up uid map'],
  ['docker', 'echo "Cannot connect to the Docker daemon" >&2; exit 1', 'Cannot connect'],
  ['docker', 'echo " Operating System: Docker Desktop"', 'in a virtual machine'],
  ['podman', 'echo "Error: no cgroup" >&2; echo "time=1 level=warning msg=dbus" >&2; exit 125', 'no cgroup'],
  ['docker', 'echo " Name: colima"', 'in a virtual machine'],
  ['podman', '[ "$1" = info ]', 'exited with code 1'],
])('a %s that runs `%s` does not work', async (backend, script, cause) => {
  const { env, project: root } = withBackend(backend, script);
  const fault = { message: expect.stringContaining(cause), hint: expect.any(String) };
  expect(await probeBackends({ env, root, image: 'agent' })).toEqual([{ backend, fault }]);
});

test('a backend is tried from `/`, since the current directory may be closed to this account', async () => {
  const { env, project: root } = withBackend('bwrap', '[ "$(pwd -P)" = / ]');
  expect(await probeBackends({ env, root })).toEqual([{ backend: 'bwrap', fault: undefined }]);
});

test.each([
  ['kernel/apparmor_restrict_unprivileged_userns', '1', 'apparmor_parser -r /etc/apparmor.d/bwrap'],
  ['user/max_user_namespaces', '0', '`user.max_user_namespaces`'],
])("with %s at %s, bwrap's remedy names %s", (name, value, remedy) => {
  expect(bwrapRemedy('Permission denied', (asked) => (asked === name ? value : undefined))).toContain(remedy);
});

test("under rootless Docker the agent is the container's root, which is the user", () => {
  jest.spyOn(process, 'getuid').mockReturnValue(1000);
  const world = withBackend('docker', 'echo "[name=seccomp name=rootless]"');
  const { argv } = previewSandbox(...request(world, ['true'], { backend: 'docker', image: 'agent', processes: 64 }));
  expect(argv).toEqual(expect.arrayContaining(['--user=0:0', '--pids-limit=64', '--detach-keys=']));
  // Under SELinux every mount would be denied without it.
  expect(argv).toContain('--security-opt=label=disable');
});
