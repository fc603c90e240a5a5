// Launches through the library while the policy is replaced again and again. Every version has a hash of its own.
import { createHash } from 'node:crypto';
import { renameSync } from 'node:fs';
import { join } from 'node:path';
import { openSupervisor, RefusedError } from 'bernstein-supervisor';
import { CREDENTIAL_POLICY, inParallel, MODES } from '../rig.js';

export const cases = MODES.map((mode) => ({ title: `Policy flips, ${mode}`, mode }));

export async function play(rig, { mode, random, scaled }) {
  const versions = new Map();
  let timer;
  const flip = () => {
    const number = versions.size;
    versions.set(save(rig, number), number);
    timer = setTimeout(flip, 20 + random(600));
  };
  flip();
  if (mode === 'served') await rig.serve();

  const launches = [];
  const supervisor = await openSupervisor({ workdir: rig.root, env: rig.env });
  try {
    await inParallel(scaled(10_000 / MODES.length), 6, async (index) => {
      const earliest = versions.size - 1;
      const options = { role: 'backend', agentId: `launch-${index}`, cwd: rig.root, stdio: 'ignore' };
      const outcome = await supervisor.run(rig.agent('exit'), options).catch((error) => error);
      launches.push({ agentId: options.agentId, earliest, outcome });
    });
  } finally {
    clearTimeout(timer);
    await supervisor.close();
  }

  const judgements = rig.events().filter(({ event_type }) => /^(agent_spawned|admission_refusal)$/.test(event_type));
  const strays = rig.events().filter(({ event_type }) => /^(?!admission_)\w+_refusal$/.test(event_type));
  rig.expect(strays.length === 0, `${strays.length} refusals that nobody earned, such as ${strays[0]?.resource_id}`);
  const eventOf = new Map(judgements.map((event) => [event.details.agent_id, event]));
  const started = new Set(rig.started());
  rig.expect(judgements.length === launches.length, `${launches.length} launches left ${judgements.length} events`);
  for (const launch of launches) {
    const fault = disagreement(launch, eventOf.get(launch.agentId), versions, started);
    rig.expect(fault === undefined, `${launch.agentId} ${fault}`);
  }
  const refused = launches.length - started.size;
  rig.expect(started.size > 0 && refused > 0, 'the launches did not meet both policies');
  return `${launches.length} launches under ${versions.size} versions: ${started.size} admitted, ${refused} refused`;
}

/** Saves by rename, and returns the hash of the whole policy. Even versions allow. */
function save(rig, number) {
  const rules = [{ id: `version-${number}`, effect: number % 2 === 0 ? 'allow' : 'deny', roles: ['backend'] }];
  const text = JSON.stringify({ admission: { rules } });
  rig.write('draft', text);
  renameSync(join(rig.root, 'draft'), join(rig.root, 'bernstein.yaml'));
  return sha256(`project ${sha256(text)}\ncredentials ${sha256(CREDENTIAL_POLICY)}\n`);
}

function disagreement({ earliest, outcome }, event, versions, started) {
  // A supervisor starved of CPU may find the file new at every look. It then refuses, under no policy.
  if (outcome.message?.includes('keeps changing') && event && !started.has(event.resource_id)) return undefined;
  const number = versions.get(event?.details.policy_hash);
  if (number === undefined) return `has no event with a known hash: ${outcome.message}`;
  if (number < earliest) return `was judged by version ${number}, after ${earliest} had been saved`;
  if (event.details.rule_id !== `version-${number}`) return `names ${event.details.rule_id} under version ${number}`;
  const isAllowed = number % 2 === 0;
  const agrees =
    event.event_type === (isAllowed ? 'agent_spawned' : 'admission_refusal') &&
    started.has(event.resource_id) === isAllowed &&
    (isAllowed ? outcome.exitCode === 0 : outcome instanceof RefusedError);
  return agrees ? undefined : `has the wrong outcome for version ${number}: ${outcome.message ?? outcome.state}`;
}

function sha256(text) {
  return createHash('sha256').update(text).digest('hex');
}
