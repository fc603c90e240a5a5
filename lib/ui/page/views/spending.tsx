import { useState } from 'preact/hooks';
import { formatUsd } from '../../../common/budget.ts';
import { printable } from '../../../common/text.ts';
import { call, type Output } from '../api.ts';
import { short } from '../format.ts';
import { useLive } from '../live.ts';
import { Bars } from '../parts/chart.tsx';
import { Choice, Empty, Loaded, Panel, Table } from '../parts/panel.tsx';

type Row = Output<'usage'>[number];
type Period = (typeof PERIODS)[keyof typeof PERIODS];
type Split = 'role' | 'model';

const HOUR_MS = 3_600_000;

/** A day is UTC's, as it is for a daily budget. An hour is shown in the reader's zone. */
const DAYS = { unit: 'day', ms: 24 * HOUR_MS, format: { month: 'short', day: 'numeric', timeZone: 'UTC' } } as const;
const HOURS = { unit: 'hour', ms: HOUR_MS, format: { hour: '2-digit', minute: '2-digit', hourCycle: 'h23' } } as const;
const PERIODS = {
  '24 hours': { ...HOURS, bars: 24 },
  '7 days': { ...DAYS, bars: 7 },
  '30 days': { ...DAYS, bars: 30 },
};

const COLOURS = ['#e5a032', '#4c8fd6', '#3fa889', '#a77bd1', '#dd6f63', '#8aa346'];
const OTHERS_COLOUR = '#97979e';

export function Spending() {
  const [length, setLength] = useState<keyof typeof PERIODS>('24 hours');
  const [split, setSplit] = useState<Split>('role');
  const period = PERIODS[length];
  const live = useLive(length, (signal) => spendingIn(period, signal), 3000);
  const choices = (
    <div class="choices">
      <Choice name="Split by" options={['role', 'model']} prefix="By " chosen={split} choose={setSplit} />
      <Choice name="Period" options={['24 hours', '7 days', '30 days']} chosen={length} choose={setLength} />
    </div>
  );
  return (
    <>
      <h1 class="unseen">Spending</h1>
      <Panel title="Spending" aside={choices}>
        <Loaded live={live}>
          {({ rows, starts }) =>
            rows.length > 0 ? (
              <Report rows={rows} starts={starts} period={period} split={split} />
            ) : (
              <Empty title={`Nothing was spent in the last ${length}`}>
                Spending is counted for agents that run with <code>--broker</code> or a budget.
              </Empty>
            )
          }
        </Loaded>
      </Panel>
    </>
  );
}

/** Always by model too, so that one with no price does not hide what the others cost. */
async function spendingIn({ unit, ms, bars }: Period, signal: AbortSignal) {
  const first = (Math.floor(Date.now() / ms) - bars + 1) * ms;
  const rows = await call('usage', { since: new Date(first).toISOString(), by: `${unit},role,model` }, signal);
  return { rows, starts: Array.from({ length: bars }, (_, index) => first + index * ms) };
}

function Report({ rows, starts, period, split }: { rows: Row[]; starts: number[]; period: Period; split: Split }) {
  const groups = groupsOf(rows, split);
  const format = new Intl.DateTimeFormat(undefined, period.format);
  const series = groups.map(({ label, colour, rows }) => {
    const byStart = Map.groupBy(rows, (row) => Date.parse(row[period.unit] ?? ''));
    return { label, backgroundColor: colour, data: starts.map((start) => sumOf(byStart.get(start) ?? []).usd) };
  });
  const total = sumOf(rows);
  const totals = { Cost: costOf(rows), Requests: total.requests.toLocaleString(), Tokens: short(total.tokens) };
  return (
    <>
      <dl class="totals">
        {Object.entries(totals).map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd class="figure">{value}</dd>
          </div>
        ))}
      </dl>
      <Bars label={`Cost by ${period.unit} and ${split}`} labels={starts.map(format.format)} series={series} />
      <Table headings={[split === 'role' ? 'Role' : 'Model', '>Requests', '>Tokens', '>Cost']}>
        {groups.map(({ label, colour, rows }) => (
          <tr key={label}>
            <td class="wraps">
              <span class="swatch" style={{ background: colour }} />
              {label}
            </td>
            <td class="number">{sumOf(rows).requests.toLocaleString()}</td>
            <td class="number">{short(sumOf(rows).tokens)}</td>
            <td class="number">{costOf(rows)}</td>
          </tr>
        ))}
      </Table>
      {rows.some(({ usd }) => usd === null) && (
        <footer>
          A cost with a + leaves out models that have no price. Give them one under “prices” in the settings.
        </footer>
      )}
    </>
  );
}

/** The dearest come first. Past the last colour, the rest are counted together. */
function groupsOf(rows: Row[], split: Split) {
  const ranked = [...Map.groupBy(rows, (row) => printable(row[split] || '(none)'))]
    .map(([label, rows]) => ({ label, rows, usd: sumOf(rows).usd }))
    .sort((one, other) => other.usd - one.usd);
  const rest = ranked.splice(COLOURS.length);
  const others = rest.length > 0 ? [{ label: `${rest.length} more`, rows: rest.flatMap(({ rows }) => rows) }] : [];
  return [...ranked, ...others].map((group, index) => ({ ...group, colour: COLOURS[index] ?? OTHERS_COLOUR }));
}

function sumOf(rows: Row[]) {
  const sum = (part: (row: Row) => number) => rows.reduce((total, row) => total + part(row), 0);
  return {
    usd: sum(({ usd }) => usd ?? 0),
    requests: sum(({ requests }) => requests),
    tokens: sum((row) => row.input_tokens + row.output_tokens + row.cache_read_tokens + row.cache_write_tokens),
  };
}

function costOf(rows: Row[]): string {
  return formatUsd(sumOf(rows).usd) + (rows.some(({ usd }) => usd === null) ? '+' : '');
}
