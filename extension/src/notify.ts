import * as vscode from "vscode";
import { notice, unlinked } from "./text/escape";

/** Buttons by title, each a command with its arguments. */
export type Buttons = Record<string, [command: string, ...args: unknown[]]>;

/** Shows a notification without waiting for it. Any link in its text stays text. */
export function notify(level: "Information" | "Warning" | "Error", text: string, buttons: Buttons = {}): void {
  void vscode.window[`show${level}Message`](notice(text), ...Object.keys(buttons)).then((title) => {
    const chosen = title === undefined ? undefined : buttons[title];
    return chosen && vscode.commands.executeCommand(...chosen);
  });
}

/** Runs a task under a notification that shows its steps and can cancel it. */
export async function withSteps<T>(
  title: string,
  task: (step: (text: string) => void, cancel: vscode.CancellationToken) => Promise<T>,
): Promise<T> {
  const options = { location: vscode.ProgressLocation.Notification, title: notice(title), cancellable: true };
  return vscode.window.withProgress(options, (progress, cancel) =>
    task((text) => progress.report({ message: notice(text) }), cancel),
  );
}

/** Asks in a dialog, and throws the editor's CancellationError unless the button is pressed. */
export async function confirm(question: string, detail: string, button: string): Promise<void> {
  const pressed = await vscode.window.showWarningMessage(
    notice(question),
    { modal: true, detail: unlinked(detail) },
    button,
  );
  if (!pressed) throw new vscode.CancellationError();
}
