import { expect, test } from '@jest/globals';
import { BACKENDS } from '../../lib/sandbox/backends/index.ts';
import { planSandbox } from '../../lib/sandbox/plan.ts';
import { clientVariables, runnerVariables } from '../../lib/sandbox/variables.ts';
import { sandboxProfile } from '../support/sandbox-profile.ts';

const plan = async (project, settings, { backend = 'docker', ...rest } = {}) =>
  planSandbox({
    profile: sandboxProfile(
      backend,
      { runtime: 'docker', image: 'agent', ...project },
      { writable: [], readable: [], hidden: [], ...settings },
    ),
    sessionId: 'backend-00000000',
    projectRoot: '/pay',
    protectedPaths: [],
    hiddenPaths: [],
    credentialPaths: [],
    leaseSocket: async () => '/state/lease/api.sock',
    hubUrl: 'http://127.0.0.1:4000',
    ...rest,
  });

test('bwrap shares the loopback port and starts no socket', async () => {
  const leaseSocket = () => Promise.reject(new Error('started'));
  expect(await plan({}, {}, { backend: 'bwrap', leaseSocket })).toMatchObject({
    hubUrl: 'http://127.0.0.1:4000',
    reachesLoopback: true,
  });
});

test("a container reaches the API through the socket's directory", async () => {
  expect(await plan()).toMatchObject({
    leaseDirectory: '/state/lease',
    hubUrl: '/run/bernstein/lease/api.sock',
    reachesLoopback: false,
  });
});

test.each(['node', 'node:22-slim', 'localhost:5000/team/agent_v2:1.2', `a.example/b@sha256:${'ab'.repeat(32)}`])(
  'the image %s is accepted',
  async (image) => expect((await plan({ image })).image).toBe(image),
);

test.each(['--privileged', '-v=/:/host', 'a b', 'a\n', '/rootfs', './x', 'dir:/', 'oci:layout', 'a/../b', ''])(
  'the image %j is refused',
  (image) => expect(plan({ image })).rejects.toMatchObject({ code: 'invalid_policy' }),
);

test("the operator's image serves when the project names none, and with neither the spawn is refused", async () => {
  expect((await plan({ image: undefined }, { image: 'house' })).image).toBe('house');
  await expect(plan({ image: undefined })).rejects.toMatchObject({ code: 'refused' });
});

test.each([
  [undefined, undefined, undefined],
  [undefined, 'host', 'host'],
  ['host', 'host', 'host'],
  ['none', 'host', 'none'],
  ['bridge', 'host', 'bridge'],
  ['bridge', undefined, 'bridge'],
  ['bridge', 'none', 'none'],
  ['bridge', 'filtered', 'filtered'],
])('the project asks for %s and the operator for %s: the network is %s', async (networkMode, network, chosen) => {
  const planned = await plan({ networkMode }, { network });
  expect([planned.network, planned.reachesLoopback]).toEqual([chosen, chosen === 'host']);
});

test.each(['host', 'container:db', 'ns:/proc/1/ns/net', 'slirp4netns:allow_host_loopback=true', 'backend_default'])(
  'a project cannot choose the network %s',
  (networkMode) => expect(plan({ networkMode })).rejects.toMatchObject({ code: 'refused' }),
);

test("a container gets none of the host's places", () => {
  const names = ['PATH', 'HOME', 'DOCKER_HOST', 'NVM_DIR', 'LD_LIBRARY_PATH', 'TERM', 'SSL_CERT_FILE'];
  expect(names.filter(BACKENDS.docker.drops)).toEqual(['PATH', 'DOCKER_HOST', 'NVM_DIR', 'LD_LIBRARY_PATH']);
});

test("a background runner gives a container's client what a foreground one does, and holds no password", () => {
  const needed = { SSH_AUTH_SOCK: '/s', REGISTRY_AUTH_FILE: '/r', PODMAN_USERNS: 'auto', DOCKER_HOST: 'unix:///d' };
  const runner = runnerVariables({ ...needed, XDG_STATE_HOME: '/x', DOCKER_PASSWORD: 'made-up', CONTAINER_KEY: 'k' });
  expect(runner).toEqual({ ...needed, XDG_STATE_HOME: '/x' });
  expect(clientVariables(runner)).toEqual(needed);
});
