import { Emitter } from "vscode-jsonrpc";
import type { Daemon } from "../daemon/daemon";
import type { Status } from "../protocol.generated";
import { throttle } from "../throttle";
import { History } from "./history";
import type { Picture } from "./picture";
import type { Timeline } from "./timeline";

const backlog = 2000;
/** How long a request's last event may trail a status that no longer lists it. */
const grace = 2000;

/** Keeps the picture current. It asks only after something has happened, so an idle window costs nothing. */
export class Monitor {
  private readonly changes = new Emitter<void>();
  readonly onChange = this.changes.event;
  private readonly history = new History();
  private status?: Status;
  /** Requests that seem live here but not to the daemon, and since when. */
  private missing = new Map<string, number>();
  private timer?: NodeJS.Timeout;

  constructor(
    private readonly daemon: Pick<Daemon, "connection" | "call" | "onEvent" | "onChanged" | "onConnection">,
    private readonly caught: (error: unknown) => void,
  ) {
    daemon.onEvent((event) => {
      this.history.add(event);
      this.refresh();
    });
    daemon.onChanged(this.refresh);
    daemon.onConnection(({ state }) => {
      this.status = undefined;
      this.endDemo();
      if (state === "connected") this.readJournal({ limit: backlog }).then(this.refresh, caught);
    });
  }

  get picture(): Picture {
    return { connection: this.daemon.connection, status: this.status, requests: this.history.timelines() };
  }

  readonly refresh = throttle(150, async () => {
    if (this.daemon.connection.state === "connected") await this.readStatus().catch(this.caught);
    this.changes.fire();
  });

  /** The demo's requests are in neither the status nor the journal, so nothing else would close one that was cut off. */
  endDemo(): void {
    for (const { id, demo } of this.live()) if (demo) this.history.interrupt(id);
    this.changes.fire();
  }

  dispose(): void {
    clearTimeout(this.timer);
  }

  private live(): Timeline[] {
    return this.history.timelines().filter(({ end }) => end === undefined);
  }

  private async readJournal(filter: { limit?: number; request?: string }): Promise<void> {
    for (const event of await this.daemon.call("journal/query", filter)) this.history.add(event);
  }

  private async readStatus(): Promise<void> {
    const status = (this.status = await this.daemon.call("status/get", {}));
    await this.reconcile(new Set(status.requests.map(({ request }) => request)));
    // A cooldown ends, and a lost event is found out, without any event.
    const ends = status.targets.map(({ until }) => Date.parse(until ?? "") - Date.now()).filter((ms) => ms > 0);
    const next = Math.min(...ends, this.missing.size > 0 ? grace : Infinity);
    clearTimeout(this.timer);
    if (next < Infinity) this.timer = setTimeout(this.refresh, Math.min(next + 50, 2 ** 30));
  }

  private async reconcile(running: Set<string>): Promise<void> {
    const absent = this.live().filter(({ id, demo }) => !demo && !running.has(id));
    this.missing = new Map(absent.map(({ id }) => [id, this.missing.get(id) ?? Date.now()]));
    for (const [request, since] of this.missing) {
      if (Date.now() - since < grace) continue;
      await this.readJournal({ request });
      this.history.interrupt(request);
      this.missing.delete(request);
    }
  }
}
