/**
 * Runs a task as soon as it is asked for, then at most once a pause and never twice at once.
 * A request that comes meanwhile always gets a later run. The task must not reject.
 */
export function throttle(pause: number, task: () => unknown): () => void {
  let wanted = false;
  let running = false;
  async function run() {
    running = true;
    while (wanted) {
      wanted = false;
      await task();
      await new Promise((resolve) => setTimeout(resolve, pause));
    }
    running = false;
  }
  return () => {
    wanted = true;
    if (!running) void run();
  };
}
