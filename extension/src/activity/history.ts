import type { Event } from "../protocol.generated";
import { isTroubled, timelineOf, type Timeline } from "./timeline";

/** Kept of each kind, so that an agent's many uneventful requests do not push out the ones worth seeing. */
const keptOfEachKind = 100;

interface Entry {
  events: [Event, ...Event[]];
  interrupted?: boolean;
  timeline?: Timeline;
}

/** Live and recent requests, from events and from the journal. */
export class History {
  private readonly entries = new Map<string, Entry>();

  add(event: Event): void {
    if (!event.request || event.type === "breaker" || event.type === "notice") return;
    const known = this.entries.get(event.request)?.events ?? [];
    if (known.some((other) => same(other, event))) return;
    const events: Entry["events"] = [event];
    events.unshift(...known);
    this.entries.set(event.request, { events: events.sort((a, b) => instant(a) - instant(b)) });
  }

  /** Closes a request that the daemon does not know to be running. */
  interrupt(id: string): void {
    const entry = this.entries.get(id);
    if (entry) this.entries.set(id, { events: entry.events, interrupted: true });
  }

  /** Live requests first, then the newest. Those that no longer fit are forgotten. */
  timelines(): Timeline[] {
    const all = [...this.entries.values()]
      .map((entry) => (entry.timeline ??= timelineOf(entry.events, entry.interrupted)))
      .sort((a, b) => Number(a.end !== undefined) - Number(b.end !== undefined) || b.start - a.start);
    const seen = { troubled: 0, plain: 0 };
    for (const timeline of all.filter(({ end }) => end !== undefined)) {
      if (++seen[isTroubled(timeline) ? "troubled" : "plain"] > keptOfEachKind) this.entries.delete(timeline.id);
    }
    return all.filter(({ id }) => this.entries.has(id));
  }
}

function same(a: Event, b: Event): boolean {
  return a.type === b.type && a.attempt === b.attempt && a.target === b.target && instant(a) === instant(b);
}

/** Finer than Date, since one request's events often share a millisecond. */
function instant({ time }: Event): number {
  return Date.parse(time) + Number(`0.${/\.\d{3}(\d{1,3})/.exec(time)?.[1] ?? ""}`);
}
