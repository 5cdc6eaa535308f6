// What ticks live is worded here, as the command line words it. Both are tested against display/testdata/words.json.
import type { Spend, Tally, TargetStatus } from "../protocol.generated";

const causes = new Map(
  Object.entries({
    rate_limit: "Rate limited",
    overloaded: "Overloaded",
    server: "Server error",
    network: "Not reached",
    timeout: "Timed out",
    stream_cut: "Answer broke off",
    bad_response: "Unusable answer",
    quota: "Out of quota",
    auth: "Key rejected",
    permission: "Access denied",
    not_found: "Not found",
    tls: "Failed TLS check",
    config: "Not set up",
    context_overflow: "No room for the conversation",
    unsupported: "Request not supported",
    invalid_request: "Request rejected",
    content_filter: "Content filtered",
  }),
);

export function cause(failureClass = ""): string {
  return causes.get(failureClass) ?? "Failed";
}

/** A cause, for the middle of a sentence. */
export function midCause(failureClass?: string): string {
  return cause(failureClass).replace(/^./, (letter) => letter.toLowerCase());
}

export function duration(ms: number): string {
  const [seconds, minutes] = [Math.round(ms / 1000), Math.round(ms / 60_000)];
  if (ms < 1000) return `${Math.floor(Math.max(ms, 0))} ms`;
  if (ms < 9950) return `${Math.round(ms / 100) / 10} s`;
  if (seconds < 100) return `${seconds} s`;
  if (seconds < 3600) return pair(seconds, 60, "min", "s");
  return minutes < 48 * 60 ? pair(minutes, 60, "h", "min") : pair(Math.floor(minutes / 60), 24, "d", "h");
}

function pair(total: number, base: number, large: string, small: string): string {
  return `${Math.floor(total / base)} ${large}${total % base > 0 ? ` ${total % base} ${small}` : ""}`;
}

/** Rounds up, so that a wait never reads as over before it is. */
export function countdown(ms: number): string {
  return duration(Math.ceil(ms / 1000) * 1000);
}

export function clock(time: number | string): string {
  return new Date(time).toTimeString().slice(0, 8);
}

/** A wait longer than this is given as the time at which it ends. */
export const longWait = 10 * 60_000;

/** A time to come, as exact as its distance makes useful. */
export function moment(time: number | string, now: number): string {
  const at = new Date(time);
  if (at.getTime() - now <= longWait) return clock(time);
  return `${day(time) === day(now) ? "" : `${dayName(at)} `}${clock(time).slice(0, 5)}`;
}

/** When a wait ends: "in 12 s", or "at 15:04". */
export function due(time: number, now: number): string {
  return time - now > longWait ? `at ${moment(time, now)}` : `in ${countdown(time - now)}`;
}

export function dayName(date: Date): string {
  return date.toLocaleDateString("en-US", { month: "short", day: "numeric" });
}

/** The local day, as usage names it. */
export function day(time: number | string): string {
  const date = new Date(time);
  return [date.getFullYear(), date.getMonth() + 1, date.getDate()].map((n) => String(n).padStart(2, "0")).join("-");
}

export function count(n: number): string {
  return n.toLocaleString("en-US");
}

export function plural(n: number, noun: string): string {
  return `${count(n)} ${noun}${n === 1 ? "" : "s"}`;
}

export function dollars(amount: number): string {
  if (amount === 0 || amount >= 1) return `$${(Math.round(amount * 100) / 100).toFixed(2)}`;
  return amount < 0.0001 ? "<$0.0001" : `$${(Math.round(amount * 10_000) / 10_000).toFixed(4).replace(/00$/, "")}`;
}

/** `~` marks an estimate and `+` a sum that leaves out unpriced calls. An unknown price is never zero. */
export function cost({ cost, estimated, unpriced }: Pick<Tally, "cost" | "estimated" | "unpriced">): string {
  if (cost === undefined || (cost === 0 && unpriced > 0)) return "unknown";
  return `${estimated > 0 ? "~" : ""}${dollars(cost)}${unpriced > 0 ? "+" : ""}`;
}

export function spend({ today, cap }: Spend): string {
  return typeof cap === "number" ? `${dollars(today)} of ${dollars(cap)}` : dollars(today);
}

/** Go's errors begin in lower case. A name at the start stays as it is. */
export function sentence(text: string): string {
  return text.replace(/^(?:an?|the|this|there|no) /, (word) => word.charAt(0).toUpperCase() + word.slice(1));
}

/** With a full stop, so that another sentence can follow. */
export function stopped(text: string): string {
  return text.replace(/[^.!?]$/, "$&.");
}

export function providerOf(target: string): string {
  return target.slice(0, target.indexOf("/"));
}

export function modelOf(target: string): string {
  return target.slice(target.indexOf("/") + 1);
}

export function targetState(target: TargetStatus): string {
  const state = { ready: "Ready", cooling: "Cooling down", open: "Breaker open", probing: "Probing", parked: "Parked" };
  return state[target.state];
}
