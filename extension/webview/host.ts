import type { FromView, ViewCommand } from "../src/activity/messages";

/** What the view remembers while it is hidden. */
export interface Memory {
  open: string[];
  troubledOnly: boolean;
  revealed?: string;
}

declare function acquireVsCodeApi(): {
  postMessage(message: FromView): void;
  getState(): Memory | undefined;
  setState(state: Memory): void;
};

export const host = acquireVsCodeApi();

export function run(command: ViewCommand, argument?: string): void {
  host.postMessage({ type: "command", command, argument });
}
