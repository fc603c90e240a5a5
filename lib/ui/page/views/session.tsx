import type { ComponentChildren } from 'preact';
import { useState } from 'preact/hooks';
import { amountsOf, formatUsd, nameOfLimit } from '../../../common/budget.ts';
import { printable } from '../../../common/text.ts';
import type { SpawnAccount } from '../../../launch/verdict.ts';
import { call, type Output } from '../api.ts';
import { count, moment, short } from '../format.ts';
import { useLive } from '../live.ts';
import { Meter } from '../parts/cost.tsx';
import { Badge, Choice, Empty, Loaded, Message, Panel, Problem, Table } from '../parts/panel.tsx';
import { lengthOf, nameOf, SessionLink, State, Stop, Task } from '../parts/session.tsx';
import { Hosts } from './hosts.tsx';
import { Log } from './log.tsx';
import { Notes } from './notes.tsx';

type Props = { session: Output<'showSession'> };

const VERDICT_TONES = { passed: 'good', warned: 'warn', refused: 'bad' } as const;

export function Session({ id, root }: { id: string; root: string }) {
  const live = useLive(id, (signal) => call('showSession', { session: id }, signal));
  return (
    <>
      <a class="back" href="#/">
        ← All sessions
      </a>
      <Loaded live={live}>{(session) => <Details session={session} root={root} />}</Loaded>
    </>
  );
}

function Details({ session, root }: Props & { root: string }) {
  const { account, session_id, task_id, state, detached } = session;
  return (
    <>
      <div class="heading">
        <h1>{nameOf(session)}</h1>
        <State session={session} />
        <div class="aside">
          <Stop session={session} />
        </div>
      </div>
      {account?.refusal && <Problem error={account.refusal} banner />}
      <Facts session={session} />
      <div class="columns">
        <div>
          {state !== 'refused' && <Log id={session_id} detached={detached} />}
          {task_id !== null && <Notes task={task_id} />}
          {account && <Stages account={account} root={root} />}
        </div>
        <div>
          <Spent session={session} />
          <Hosts session={session} />
          <Models session={session} />
          {account && <Variables account={account} />}
        </div>
      </div>
    </>
  );
}

function Facts({ session }: Props) {
  const { subject, task_id, parent, restart_of, restarted_as } = session;
  const facts: Record<string, ComponentChildren> = {
    Id: session.name && session.session_id,
    Task: task_id && <Task id={task_id} />,
    Branch: session.branch,
    Role: session.role,
    Program: session.account?.program,
    Sandbox: subject?.sandbox,
    Started: moment(session.started_at),
    Ran: session.state !== 'refused' && lengthOf(session),
    Parent: parent && <SessionLink id={parent} />,
    'Restart of': restart_of && <SessionLink id={restart_of} />,
    'Restarted as': restarted_as && <SessionLink id={restarted_as} />,
  };
  return (
    <dl class="facts">
      {Object.entries(facts).map(
        ([name, value]) =>
          value && (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{typeof value === 'string' ? printable(value) : value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}

function Spent({ session: { usage, budget } }: Props) {
  if (usage === null) return null;
  const cached = usage.cache_read_tokens + usage.cache_write_tokens;
  return (
    <Panel title="Spending" aside={count(usage.requests, 'request')}>
      <div class="body">
        <div>
          <strong class="figure">{usage.usd === null ? 'No price' : formatUsd(usage.usd)}</strong>
          <small>
            Tokens: {short(usage.input_tokens)} in, {short(usage.output_tokens)} out, {short(cached)} cached
          </small>
        </div>
        {budget.map((limit) => (
          <Meter key={`${limit.key} ${limit.of}`} limit={limit} aside={amountsOf(limit)}>
            <Message text={nameOfLimit(limit)} />
          </Meter>
        ))}
      </div>
    </Panel>
  );
}

function Models({ session: { broker_usage } }: Props) {
  return (
    <Panel title="Models">
      {broker_usage.length === 0 ? (
        <Empty>No request has gone through the broker.</Empty>
      ) : (
        <Table headings={['Model', '>Relayed', '>Refused']}>
          {broker_usage.map(({ provider, model, requests, refusals }) => (
            <tr key={`${provider} ${model}`}>
              <td class="wraps">
                <span class="mono">{printable(model) || '–'}</span>
                <small>{provider}</small>
              </td>
              <td class="number">{requests}</td>
              <td class={refusals > 0 ? 'number bad' : 'number'}>{refusals}</td>
            </tr>
          ))}
        </Table>
      )}
    </Panel>
  );
}

/** The project's own files are named from its root. */
function Stages({ account, root }: { account: SpawnAccount; root: string }) {
  return (
    <Panel title="Stages">
      <Table kind="stages" headings={['Stage', 'Verdict', 'Why']}>
        {account.stages.map(({ stage, verdict, detail }) => (
          <tr key={stage}>
            <td>{stage}</td>
            <td>
              <Badge tone={VERDICT_TONES[verdict]}>{verdict}</Badge>
            </td>
            <td class="wraps muted">
              <Message text={` ${detail}`.replaceAll(` ${root}/`, ' ')} />
            </td>
          </tr>
        ))}
      </Table>
    </Panel>
  );
}

function Variables({ account: { variables } }: { account: SpawnAccount }) {
  const [fate, setFate] = useState<'Kept' | 'Dropped'>('Kept');
  const choice = <Choice name="Fate" options={['Kept', 'Dropped']} chosen={fate} choose={setFate} />;
  const shown = variables.filter(({ kept }) => kept === (fate === 'Kept'));
  return (
    <Panel title="Variables" aside={choice}>
      {shown.length === 0 ? (
        <Empty>None was {fate.toLowerCase()}.</Empty>
      ) : (
        <ul class="variables">
          {shown.map(({ name, reason }) => (
            <li key={name}>
              <span class="mono">{printable(name)}</span>
              <small>
                <Message text={reason} />
              </small>
            </li>
          ))}
        </ul>
      )}
    </Panel>
  );
}
