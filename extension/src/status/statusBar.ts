import * as vscode from "vscode";
import type { Monitor } from "../activity/monitor";
import { headline } from "./headline";
import { tooltip } from "./tooltip";

export function showStatusBar(monitor: Monitor): vscode.Disposable {
  const item = vscode.window.createStatusBarItem("status", vscode.StatusBarAlignment.Right, 100);
  item.name = "Belay";
  let timer: NodeJS.Timeout | undefined;
  let shown = "";

  function draw() {
    const [picture, now] = [monitor.picture, Date.now()];
    const { changesAt, ...look } = headline(picture, now);
    clearTimeout(timer);
    if (changesAt) timer = setTimeout(draw, Math.min(changesAt - now, 2 ** 30));
    const details = tooltip(picture, now);
    const next = JSON.stringify([look, details]);
    if (next === shown) return;
    shown = next;
    item.text = `$(${look.icon}) ${look.text}`;
    item.accessibilityInformation = { label: look.text.includes("Belay") ? look.text : `Belay: ${look.text}` };
    item.backgroundColor = look.tone && new vscode.ThemeColor(`statusBarItem.${look.tone}Background`);
    item.command = look.command ?? "belay.showActivity";
    // A list of trusted commands would count as a change at every tick, and redraw the tooltip under the pointer.
    item.tooltip = Object.assign(new vscode.MarkdownString(details, true), { isTrusted: true });
  }

  draw();
  item.show();
  return vscode.Disposable.from(item, monitor.onChange(draw), { dispose: () => clearTimeout(timer) });
}
