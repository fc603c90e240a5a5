// A real API server takes the manifests. No kubelet runs the pod: the tests run its command, with its environment.
import { mkdirSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { afterAll, beforeAll, expect, test as testAnywhere } from '@jest/globals';
import { parseAllDocuments } from 'yaml';
import { KUBERNETES, startCluster, THRIFTY_GO } from '../support/kubernetes.ts';
import { testWith } from '../support/needs.ts';
import { freePort, makeCertificate } from '../support/network.ts';
import { parseSettings } from '../support/policy-text.ts';
import { apiOf } from '../support/probe.ts';
import { BIN, closeWorlds, isAlive, ROOT, TRUSTED, until, World } from '../support/world.ts';

const test = testWith(...KUBERNETES);
const KEY = 'made-up-provider-key';
const IN_AGENTS = '--namespace=bernstein-agents';
const JOBS = '/apis/batch/v1/namespaces/bernstein-agents/jobs';
const SECRETS = '/api/v1/namespaces/bernstein-agents/secrets';
const AS_JOB = ['run', '--sandbox', 'kubernetes', '--detach'];
let cluster;
let world;
let settings;
let server;
let operator;

async function kubectl(args, input) {
  const { code, stdout, stderr } = await cluster.kubectl(
    args,
    typeof input === 'object' ? JSON.stringify(input) : input,
  );
  // Pod Security warns of a Job or a StatefulSet whose pods it would refuse.
  expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
  return stdout;
}

beforeAll(async () => {
  if (test !== testAnywhere) return;
  cluster = await startCluster();
  await kubectl(['create', '--recursive', `--filename=${join(ROOT, 'config/kubernetes')}`]);
  const [, token] = await Promise.all([
    kubectl(['create', 'serviceaccount', 'default', IN_AGENTS]),
    kubectl(['create', 'token', 'bernstein-supervisor', '--namespace=bernstein']),
  ]);

  const rules = [
    { id: 'in-pods', effect: 'allow', sandboxes: ['kubernetes'], roles: ['QA_Lead', 'default', 'proxied'] },
  ];
  const policy = { enabled: true, known_keys: ['ANTHROPIC_API_KEY', 'HTTPS_PROXY'], passthrough: ['APP_*'] };
  world = new World(
    {
      'bernstein.yaml': { admission: { rules } },
      '.bernstein/credential_policy.yaml': {
        ...policy,
        roles: { QA_Lead: ['ANTHROPIC_API_KEY'], default: [], proxied: ['HTTPS_PROXY'] },
      },
    },
    { env: TRUSTED },
  );
  Object.assign(world.env, THRIFTY_GO, { PATH: `${world.env.PATH}:${cluster.programs}` });
  const port = await freePort();
  const tls = makeCertificate(world.base);
  const bundle = world.write('bundle.pem', world.read(tls.key) + world.read(tls.cert));
  settings = {
    listen: { port, url: `https://127.0.0.1:${port}`, tls: { ...tls, ca: bundle } },
    lease_ttl: '5s',
    // The supervisor has no more rights than the example's Role gives.
    kubernetes: {
      image: 'agent:1',
      namespace: 'bernstein-agents',
      resources: { limits: { memory: '1Gi' } },
      kubeconfig: cluster.kubeconfigFor('supervisor', token.trim()),
    },
  };
  world.settings(settings);
  server = await world.serve();
  operator = apiOf(world);
});

afterAll(() => {
  cluster?.kill();
  return closeWorlds();
});

async function launch(args, options) {
  const session = (await world.ok([...AS_JOB, ...args], options)).trim();
  const items = (await Promise.all([JOBS, SECRETS].map(cluster.list))).flat();
  const [job, secret] = items.filter(
    ({ metadata }) => metadata.annotations['bernstein-supervisor/session'] === session,
  );
  return { session, job, secret, name: job.metadata.name };
}

/** What a kubelet would do with the Job's container, in an image that has this package. */
function startPod({ job, secret }, extra = {}) {
  const [{ command, env }] = job.spec.template.spec.containers;
  const image = new World();
  mkdirSync(image.path('bin'));
  symlinkSync(BIN, image.path('bin/bernstein-supervisor'));
  Object.assign(image.env, {
    PATH: `${image.path('bin')}:${dirname(process.execPath)}:/usr/bin:/bin`,
    TMPDIR: image.base,
  });
  const resolve = ({ value, valueFrom }) => {
    if (value !== undefined) return value;
    expect(valueFrom.secretKeyRef.name).toBe(secret.metadata.name);
    return atob(secret.data[valueFrom.secretKeyRef.key]);
  };
  const variables = Object.fromEntries(env.map((variable) => [variable.name, resolve(variable)]));
  return Object.assign(image.spawn(command, { env: { ...variables, ...extra } }), { image });
}

const show = ({ session }) => operator.ok('showSession', { session });
const untilState = (launched, state) =>
  until(async () => (await show(launched)).state === state, `${launched.session} to be ${state}`);
const jobNames = async () => (await cluster.list(JOBS)).map(({ metadata }) => metadata.name).join();

test('a Job is accepted as `restricted`, and its command completes the launch once, with no key in any manifest', async () => {
  const script = 'env; bernstein-supervisor task note --text "from the pod" >&2; exit 3';
  const env = { ANTHROPIC_API_KEY: KEY, APP_MODE: 'caller', SSH_AUTH_SOCK: '/caller', GIT_AUTHOR_NAME: 'Caller' };
  const launched = await launch(['--role', 'QA_Lead', '--', 'sh', '-c', script], { env });
  const { job, secret, session } = launched;
  const { spec } = job.spec.template;
  const token = atob(secret.data.token);
  expect(job.spec).toMatchObject({
    backoffLimit: 0,
    template: { spec: { restartPolicy: 'Never', automountServiceAccountToken: false } },
  });
  expect(spec.containers).toMatchObject([{ image: 'agent:1', resources: { limits: { memory: '1Gi' } } }]);
  expect(secret).toMatchObject({ metadata: { ownerReferences: [{ kind: 'Job', uid: job.metadata.uid }] } });
  expect(Object.keys(secret.data)).toEqual(['token']);
  expect(JSON.stringify(job)).not.toMatch(/made-up|bs_|PRIVATE KEY|from the pod/);

  const podOf = (changes) => ({
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name: 'pod' },
    spec: { ...spec, ...changes },
  });
  const create = ['create', IN_AGENTS, '--dry-run=server', '--filename=-', '--output=json'];
  expect(JSON.parse(await kubectl(create, podOf())).spec.volumes).toBeUndefined();
  expect((await cluster.kubectl(create, JSON.stringify(podOf({ securityContext: {} })))).stderr).toContain(
    'violates PodSecurity "restricted',
  );

  const asLauncher = apiOf(world, token);
  expect((await asLauncher.call('createTask', { title: 'no' })).status).toBe(403);
  expect((await asLauncher.call('watchSession', { session })).status).toBe(403);
  expect((await operator.call('fetchPlan', { session })).status).toBe(401);
  const untrusting = startPod(launched, {
    BERNSTEIN_SUPERVISOR_CA: world.read(makeCertificate(world.base, 'other').ca),
  });
  expect(await untrusting.done).toMatchObject({ code: 125, stdout: '' });

  const pods = [1, 2].map(() =>
    startPod(launched, {
      HTTPS_PROXY: 'http://127.0.0.1:9',
      APP_MODE: 'image',
      IMAGE_SECRET: 'x',
      BERNSTEIN_USER: 'node',
    }),
  );
  await Promise.all(pods.map(({ done }) => done));
  const [pod, replayed] = pods.sort((a, b) => a.child.exitCode - b.child.exitCode);
  expect([pod.child.exitCode, replayed.child.exitCode, replayed.stdout]).toEqual([3, 77, '']);
  const seen = Object.fromEntries(
    pod.stdout
      .trim()
      .split('\n')
      .map((line) => line.split(/=(.*)/, 2)),
  );
  expect(seen).toMatchObject({
    ANTHROPIC_API_KEY: KEY,
    APP_MODE: 'caller',
    GIT_AUTHOR_NAME: 'Caller',
    PATH: pod.image.env.PATH,
    HOME: pod.image.home,
  });
  expect(Object.keys(seen).join()).not.toMatch(/SSH_AUTH_SOCK|HTTPS_PROXY|IMAGE_SECRET|LAUNCH_TOKEN|SUPERVISOR/);

  const ended = await show(launched);
  expect(ended).toMatchObject({ state: 'exited', exit_code: 3, subject: { sandbox: 'kubernetes' } });
  expect((await operator.ok('showTask', { task: ended.task_id })).notes).toMatchObject([{ text: 'from the pod' }]);
  expect((await world.cli(['logs', session])).stderr).toContain(`kubectl logs job/${launched.name}`);
  const { stateDir } = world.location;
  const stored = readdirSync(stateDir)
    .filter((file) => file.startsWith('state.db'))
    .map((file) => readFileSync(join(stateDir, file), 'latin1'));
  expect([server.stderr, ...stored].join()).not.toMatch(new RegExp(`${KEY}|${token}`));
});

test("a pod's agent gets a proxy's login only by a grant, and hears when it is taken out", async () => {
  const granted = 'socks5://ada:made-up@proxy.test:1080';
  world.settings({ ...settings, secrets: { HTTPS_PROXY: { file: world.write('../proxy', granted) } } });
  const launched = await launch(['--role', 'proxied', '--', 'sh', '-c', 'echo $HTTPS_PROXY $ALL_PROXY']);
  world.settings(settings);
  expect(await startPod(launched, { ALL_PROXY: 'socks5://pod:made-up@proxy.test:1080' }).done).toMatchObject({
    stdout: `${granted} socks5://proxy.test:1080\n`,
    stderr: expect.stringContaining('`ALL_PROXY` without its password'),
  });
});

test('a refusal, a dry run and what a Job cannot do create nothing', async () => {
  const before = await jobNames();
  for (const [args, code, message] of [
    [[...AS_JOB, '--role', 'backend'], 77, 'no admission rule matched'],
    [[...AS_JOB, '--restart', 'on-failure'], 2, '--restart cannot be used'],
    [['run', '--sandbox', 'kubernetes'], 2, 'needs --detach'],
  ]) {
    expect(await world.cli([...args, '--', 'true'])).toMatchObject({ code, stderr: expect.stringContaining(message) });
  }
  const forged = { argv: ['true'], env: {}, sandbox: 'kubernetes', detached: true, backends: ['kubernetes'] };
  expect((await operator.call('launch', forged)).status).toBe(400);

  const printed = await world.ok([...AS_JOB, '--role', 'QA_Lead', '--timeout', '1h', '--dry-run', '--', 'true'], {
    env: { ANTHROPIC_API_KEY: KEY },
  });
  expect(printed).not.toContain(KEY);
  expect(await kubectl(['create', '--dry-run=server', '--filename=-', '--output=name'], printed)).toMatch(
    /^job.batch\/.*\nsecret\/.*\n$/,
  );
  expect(await jobNames()).toBe(before);
});

test('`stop` deletes the Job, whether or not its pod has started, and --timeout ends a pod', async () => {
  const script = ['--', 'sh', '-c', 'echo $$; exec sleep 600'];
  const [running, waiting, limited] = await Promise.all([
    launch(script),
    launch(script),
    launch(['--timeout', '100ms', ...script]),
  ]);
  const [pod, limitedPod] = [startPod(running), startPod(limited)];
  await until(async () => pod.stdout && (await show(running)).pid);

  for (const { session } of [running, waiting]) expect(await world.ok(['stop', session])).toBe(`${session} stopped\n`);
  expect(isAlive(Number(pod.stdout))).toBe(false);
  expect(await startPod(waiting).done).toMatchObject({ code: 77, stdout: '' });
  expect(await limitedPod.done).toMatchObject({ code: 124 });
  expect(await show(limited)).toMatchObject({ state: 'timed_out' });
  const names = await jobNames();
  expect([running, waiting, limited].map(({ name }) => names.includes(name))).toEqual([false, false, true]);
});

test('a Job that is deleted, fails or never starts ends its lease', async () => {
  const script = ['--', 'sleep', '600'];
  const [deleted, failed] = await Promise.all([launch(script), launch(script)]);
  world.settings({ ...settings, kubernetes: { ...settings.kubernetes, start_timeout: '1s' } });
  const late = { session: (await world.ok([...AS_JOB, ...script])).trim() };
  const pod = startPod(deleted);
  await until(async () => (await show(deleted)).pid);

  const conditions = ['FailureTarget', 'Failed'].map((type) => ({ type, status: 'True' }));
  const patch = JSON.stringify({ status: { conditions, startTime: failed.job.metadata.creationTimestamp } });
  await kubectl(['patch', 'job', failed.name, IN_AGENTS, '--subresource=status', '--type=merge', `--patch=${patch}`]);
  await kubectl(['delete', 'job', deleted.name, IN_AGENTS, '--wait=false']);
  for (const launched of [deleted, failed, late]) await untilState(launched, 'lost');
  await pod.done;
  expect(await show(late)).toMatchObject({ reason: 'expired' });
  await until(async () => !(await jobNames()).includes(late.session));
  expect(await jobNames()).toContain(failed.name);
});

test('when the cluster refuses the Job, the caller hears why and the lease ends', async () => {
  world.settings({ ...settings, kubernetes: { ...settings.kubernetes, namespace: 'bernstein' } });
  const result = await world.cli([...AS_JOB, '--', 'true']);
  expect(result).toMatchObject({ code: 125, stderr: expect.stringMatching(/could not create the Job: .*forbidden/) });
  expect(await operator.ok('listSessions')).toEqual([]);
});

test('a plan does not outlast its supervisor, and the next one deletes its Job', async () => {
  world.settings(settings);
  const waiting = await launch(['--', 'true']);
  server.child.kill('SIGKILL');
  await server.exited;
  server = await world.serve();
  await untilState(waiting, 'lost');
  await until(async () => !(await jobNames()).includes(waiting.name));
});

testAnywhere("the example's settings are valid, and without any a Job is refused", async () => {
  const example = parseAllDocuments(readFileSync(join(ROOT, 'config/kubernetes/supervisor.yaml'), 'utf8'));
  const text = example.map((document) => document.toJS().stringData?.['supervisor.yaml']).find(Boolean);
  expect(parseSettings(text, '/supervisor.yaml', {}).kubernetes.namespace).toBe('bernstein-agents');
  const result = await new World().cli([...AS_JOB, '--dry-run', '--', 'true']);
  expect(result).toMatchObject({ code: 78, stderr: expect.stringContaining('`kubernetes:` block') });
});
