import type { Event } from "../protocol.generated";
import { line } from "./escape";
import { cause, clock, day, duration, plural } from "./words";

export type Level = "info" | "warning" | "error";

/** In the form that the editor's log highlighting and level filter understand. */
export function logLine(time: number | string, level: Level, text: string): string {
  const ms = String(new Date(time).getMilliseconds()).padStart(3, "0");
  return `${day(time)} ${clock(time)}.${ms} [${level}] ${line(text)}`;
}

/** Undefined for the events that only repeat what their neighbours say. */
export function eventLine(event: Event): string | undefined {
  const told = tell(event);
  const prefix = [event.demo && "(demo)", event.request].filter(Boolean).join(" ");
  return told && logLine(event.time, told[0], `${prefix} ${told[1]}`);
}

function tell(event: Event): [Level, string] | undefined {
  const { target, message = "", advice = "" } = event;
  const wait = event.waitMs ? ` in ${duration(event.waitMs)}` : "";
  switch (event.type) {
    case "started":
      return ["info", `${event.client ?? "A client"} asks ${event.route}, in session ${event.session}`];
    case "calling":
      return undefined;
    case "attempt":
      return event.class ? ["warning", `${target} failed: ${failure(event)}`] : undefined;
    case "retrying":
      return ["info", `Retrying ${target}${wait}`];
    case "failover":
      return ["info", `Moving from ${target} to ${event.next ?? "the next target"}${wait}`];
    case "waiting":
      return ["info", `Waiting for ${event.next ?? target}${wait && `, ready${wait}`}. ${message}`];
    case "recovered":
      return ["info", `The broken answer goes on with ${target}`];
    case "breaker":
      return [event.state === "ready" ? "info" : "warning", `${target} is now ${event.state ?? "changed"}`];
    case "done":
      return [
        "info",
        `Answered by ${target} in ${duration(event.durationMs ?? 0)}, ${plural(event.attempt, "attempt")}`,
      ];
    case "failed":
      return ["error", `Nothing could answer: ${failure(event)} ${advice}`];
    case "cancelled":
      return ["info", "Cancelled"];
    case "notice":
      return ["warning", `${message} ${advice}`];
  }
}

function failure(event: Event): string {
  const facts = [event.class, event.status, event.providerRequestId].filter(Boolean).join(", ");
  return `${cause(event.class)} (${facts}). ${event.message ?? ""}`;
}
