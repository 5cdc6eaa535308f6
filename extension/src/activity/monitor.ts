import { Emitter } from "vscode-jsonrpc";
import type { Daemon } from "../daemon/daemon";
import type { EventType, JournalParams, Status } from "../protocol.generated";
import { throttle } from "../throttle";
import { History, keptOfEachKind } from "./history";
import type { Picture } from "./picture";
import type { Timeline } from "./timeline";

const backlog = 2000;
const troubleTypes: EventType[] = ["retrying", "failover", "waiting", "repaired", "failed"];
/** How long a request's last event may trail a status that no longer lists it. */
const grace = 2000;
const longestRequest = 15 * 60_000;

/** The looking in the journal for a request's end. */
interface Search {
  start: number;
  due: number;
  delay: number;
}

/** Keeps the picture current. It asks only after something has happened, so an idle window costs nothing. */
export class Monitor {
  private readonly changes = new Emitter<void>();
  readonly onChange = this.changes.event;
  private readonly history = new History();
  private status?: Status;
  private readonly missing = new Map<string, Search>();
  private timer?: NodeJS.Timeout;

  constructor(
    private readonly daemon: Pick<Daemon, "connection" | "call" | "callAll" | "onEvent" | "onChanged" | "onConnection">,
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
      if (state === "connected") this.readBacklog().then(this.refresh, caught);
    });
  }

  get picture(): Picture {
    return { connection: this.daemon.connection, status: this.status, requests: this.history.timelines() };
  }

  readonly refresh = throttle(150, () => this.readNow());

  async readNow(): Promise<void> {
    if (this.daemon.connection.state === "connected") await this.readStatus().catch(this.caught);
    this.changes.fire();
  }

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

  /** The latest requests, and the latest that met trouble, however many others have come since. */
  private async readBacklog(): Promise<void> {
    await this.readJournal({ limit: backlog });
    const troubles = await this.daemon.call("journal/query", { types: troubleTypes, limit: backlog });
    const requests = [...new Set(troubles.map(({ request }) => request))].slice(-keptOfEachKind);
    if (requests.length > 0) await this.readJournal({ requests, limit: 10 * backlog });
  }

  private async readJournal(filter: JournalParams): Promise<void> {
    for (const event of await this.daemon.call("journal/query", filter)) this.history.add(event);
  }

  private async readStatus(): Promise<void> {
    const all = await this.daemon.callAll("status/get", {});
    const status = { ...all[0], requests: all.flatMap(({ requests }) => requests) };
    this.status = status;
    await this.reconcile(new Set(status.requests.map(({ request }) => request)));
    // A cooldown ends, and a lost event is found out, without any event.
    const ends = status.targets.map(({ until }) => Date.parse(until ?? "")).filter((end) => end > Date.now());
    const next = Math.min(...ends, ...[...this.missing.values()].map(({ due }) => due));
    clearTimeout(this.timer);
    if (next < Infinity) this.timer = setTimeout(this.refresh, Math.min(next - Date.now() + 50, 2 ** 30));
  }

  /** A request that the daemon does not list has lost its last event, died, or is finishing on the daemon before. */
  private async reconcile(running: Set<string>): Promise<void> {
    for (const { id, demo, start } of this.live()) {
      if (!demo && !running.has(id) && !this.missing.has(id))
        this.missing.set(id, { due: Date.now() + grace, start, delay: grace });
    }
    for (const [request, search] of this.missing) {
      const open = this.history
        .timelines()
        .some(({ id, end, state }) => id === request && (!end || state === "interrupted"));
      if (!open || running.has(request)) this.missing.delete(request);
      else if (search.due <= Date.now()) await this.search(request, search);
    }
  }

  private async search(request: string, search: Search): Promise<void> {
    search.delay = Math.min(search.delay * 2, 30_000);
    search.due = Date.now() + search.delay;
    if (Date.now() - search.start > longestRequest) this.missing.delete(request);
    await this.readJournal({ request });
    this.history.interrupt(request);
  }
}
