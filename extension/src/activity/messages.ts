// What the extension and its webview say to each other.
import type { UsageReport } from "../protocol.generated";
import type { Picture } from "./picture";

export interface Scene extends Picture {
  usage?: UsageReport;
  /** What the demo is about to do, while it plays. */
  narration?: string;
  /** A request to open. Each wish has an id, so that one request can be opened twice. */
  reveal?: { request: string; wish: string; focus: boolean };
}

/** The only commands that the webview can run, without their prefix. */
export const viewCommands = [
  "cancelRequest",
  "connectAgent",
  "editRoutes",
  "openSettings",
  "report",
  "resetBreakers",
  "restart",
  "retryNow",
  "runDoctor",
  "setKey",
  "setUp",
  "showLog",
  "showStatus",
  "showUsage",
  "tryIt",
  "useFallback",
  "waitForReset",
] as const;

export type ViewCommand = (typeof viewCommands)[number];

export type FromView = { type: "ready" } | { type: "command"; command: ViewCommand; argument?: string };
