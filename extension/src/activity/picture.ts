import type { Status } from "../protocol.generated";
import type { Timeline } from "./timeline";

export type Connection =
  | { state: "starting" | "connected" }
  /** Lost, and being restarted. It is `down` once that has failed a few times. */
  | { state: "restarting" | "down"; reason: string };

/** What the status bar and the Activity view show. */
export interface Picture {
  connection: Connection;
  status?: Status;
  requests: Timeline[];
}
