import * as vscode from "vscode";
import type { Daemon } from "./daemon/daemon";
import type { Event } from "./protocol.generated";
import { messageOf } from "./text/escape";
import { eventLine, logLine, type Level } from "./text/logLine";

/** The output channel. Lines carry their events' own times, which a LogOutputChannel would not allow. */
export class Log {
  private readonly channel = vscode.window.createOutputChannel("Belay", "log");
  /** Live events, held until the journal's earlier ones are written. */
  private held?: Event[] = [];

  write(level: Level, text: string): void {
    this.channel.appendLine(logLine(Date.now(), level, text));
  }

  /** For work in the background, whose failure nobody is waiting to hear of. */
  readonly caught = (error: unknown): undefined => {
    this.write("warning", messageOf(error));
  };

  follow(daemon: Daemon): void {
    daemon.onEvent((event) => (this.held ? this.held.push(event) : this.writeEvent(event)));
    daemon.onConnection((connection) => {
      if ("reason" in connection) this.write("error", `${connection.reason} Starting the daemon again.`);
      else if (connection.state === "connected") void this.catchUp(daemon);
    });
  }

  show(): void {
    this.channel.show();
  }

  dispose(): void {
    this.channel.dispose();
  }

  private async catchUp(daemon: Daemon): Promise<void> {
    const earlier = this.held ? await daemon.call("journal/query", {}).catch(this.caught) : [];
    const lines = [...(earlier ?? []), ...(this.held ?? [])].flatMap((event) => eventLine(event) ?? []);
    this.held = undefined;
    for (const line of new Set(lines)) this.channel.appendLine(line);
    this.write("info", "Connected to the daemon.");
  }

  private writeEvent(event: Event): void {
    const line = eventLine(event);
    if (line) this.channel.appendLine(line);
  }
}
