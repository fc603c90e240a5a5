import { BarController, BarElement, CategoryScale, Chart, type ChartOptions, LinearScale, Tooltip } from 'chart.js';
import { useEffect, useRef } from 'preact/hooks';
import { formatUsd } from '../../../common/budget.ts';

Chart.register(BarController, BarElement, CategoryScale, LinearScale, Tooltip);
// A canvas takes no style sheet. These greys can be read on a light ground and on a dark one.
Chart.defaults.color = '#84848a';
Chart.defaults.font.family = 'Inter, system-ui, sans-serif';
const GRID = '#84848a2e';

const OPTIONS: ChartOptions<'bar'> = {
  animation: false,
  maintainAspectRatio: false,
  interaction: { mode: 'index', intersect: false },
  datasets: { bar: { maxBarThickness: 64, categoryPercentage: 0.85 } },
  scales: {
    x: {
      stacked: true,
      grid: { display: false },
      border: { color: GRID },
      ticks: { maxRotation: 0, autoSkipPadding: 24 },
    },
    y: {
      stacked: true,
      grid: { color: GRID, drawTicks: false },
      border: { display: false },
      ticks: { maxTicksLimit: 6, padding: 8, callback: (value) => formatUsd(Number(value)) },
    },
  },
  plugins: {
    tooltip: {
      padding: 10,
      boxPadding: 4,
      filter: ({ raw }) => raw !== 0,
      callbacks: { label: ({ dataset, raw }) => `${dataset.label}: ${formatUsd(Number(raw))}` },
    },
  },
};

type Series = { label: string; backgroundColor: string; data: number[] };

/** Dollars, stacked. */
export function Bars({ label, labels, series }: { label: string; labels: string[]; series: Series[] }) {
  const canvas = useRef<HTMLCanvasElement>(null);
  const chart = useRef<Chart<'bar'>>(null);
  useEffect(() => {
    if (canvas.current)
      chart.current = new Chart(canvas.current, { type: 'bar', data: { datasets: [] }, options: OPTIONS });
    return () => chart.current?.destroy();
  }, []);
  useEffect(() => {
    if (chart.current === null) return;
    chart.current.data = { labels, datasets: series };
    chart.current.update();
  }, [JSON.stringify([labels, series])]);
  return (
    <div class="chart" role="img" aria-label={label}>
      <canvas ref={canvas} />
    </div>
  );
}
