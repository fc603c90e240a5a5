/** Runs `work` at intervals, never two runs at a time. The result stops that, once the current run is over. */
export function repeat(
  intervalMs: number,
  work: () => Promise<void>,
  onError: (error: unknown) => void,
  { atOnce = false } = {},
): () => Promise<void> {
  let running: Promise<void> | undefined;
  const run = () => {
    running ??= work()
      .catch(onError)
      .finally(() => {
        running = undefined;
      });
  };
  const timer = setInterval(run, intervalMs).unref();
  if (atOnce) run();
  return async () => {
    clearInterval(timer);
    await running;
  };
}
