// How figures and states are worded, in the editor and in the webview alike.
import type { Spend, Tally, TargetStatus } from "../protocol.generated";

const causes = new Map(
  Object.entries({
    rate_limit: "Rate limited",
    overloaded: "Overloaded",
    server: "Server error",
    network: "Network error",
    timeout: "Timed out",
    stream_cut: "Stream cut",
    bad_response: "Bad response",
    quota: "Out of credit",
    auth: "Key rejected",
    permission: "Not permitted",
    not_found: "Model not found",
    tls: "Certificate error",
    config: "Not set up",
    context_overflow: "Context too long",
    unsupported: "Not supported",
    invalid_request: "Invalid request",
    content_filter: "Content filtered",
  }),
);

export function cause(failureClass = ""): string {
  return causes.get(failureClass) ?? "Failed";
}

export function duration(ms: number): string {
  if (ms < 999.5) return `${Math.round(Math.max(ms, 0))} ms`;
  if (ms < 9950) return `${Number((ms / 1000).toFixed(1))} s`;
  return seconds(Math.round(ms / 1000));
}

/** Rounds up, so that a wait never reads as over before it is. */
export function countdown(ms: number): string {
  return seconds(Math.max(Math.ceil(ms / 1000), 0));
}

function seconds(total: number): string {
  if (total < 100) return `${total} s`;
  const minutes = Math.floor(total / 60);
  const [large, small] =
    minutes < 60 ? [`${minutes} min`, `${total % 60} s`] : [`${Math.floor(minutes / 60)} h`, `${minutes % 60} min`];
  return small.startsWith("0 ") ? large : `${large} ${small}`;
}

export function clock(time: number | string): string {
  return new Date(time).toTimeString().slice(0, 8);
}

/** The local day, as usage names it. */
export function day(time: number | string): string {
  const date = new Date(time);
  return [date.getFullYear(), date.getMonth() + 1, date.getDate()].map((n) => String(n).padStart(2, "0")).join("-");
}

export function count(n: number): string {
  return n.toLocaleString("en-US");
}

export function plural(n: number, noun: string, nouns = `${noun}s`): string {
  return `${count(n)} ${n === 1 ? noun : nouns}`;
}

export function dollars(amount: number): string {
  if (amount > 0 && amount < 0.00005) return "<$0.0001";
  const digits = amount > 0 && amount < 0.01 ? 4 : 2;
  return `$${amount.toLocaleString("en-US", { minimumFractionDigits: digits, maximumFractionDigits: digits })}`;
}

/** `~` marks an estimate and `+` a sum that leaves out unpriced calls. An unknown price is never zero. */
export function cost({ cost, estimated, unpriced }: Pick<Tally, "cost" | "estimated" | "unpriced">): string {
  if (!cost && unpriced > 0) return "unknown";
  return `${estimated > 0 && cost ? "~" : ""}${dollars(cost ?? 0)}${unpriced > 0 ? "+" : ""}`;
}

export function spend({ today, cap }: Spend): string {
  return typeof cap === "number" ? `${dollars(today)} of ${dollars(cap)}` : dollars(today);
}

/** Go's errors begin in lower case. A name at the start stays as it is. */
export function sentence(text: string): string {
  return text.replace(/^(?:an?|the|this|there|no) /, (word) => word.charAt(0).toUpperCase() + word.slice(1));
}

export function modelOf(target: string): string {
  return target.slice(target.indexOf("/") + 1);
}

export function targetState(target: TargetStatus): string {
  const state = { ready: "Ready", cooling: "Cooling down", open: "Breaker open", probing: "Probing", parked: "Parked" };
  return state[target.state];
}
