/** Runs `work` again and again, with a pause after each run. The result stops that, once the current run is over. */
export function repeat(
  pauseMs: number,
  work: () => Promise<void>,
  onError: (error: unknown) => void,
): () => Promise<void> {
  let running: Promise<void> | undefined;
  const timer = setInterval(() => {
    running ??= work()
      .catch(onError)
      .finally(() => {
        running = undefined;
      });
  }, pauseMs).unref();
  return async () => {
    clearInterval(timer);
    await running;
  };
}
