import { homedir } from "node:os";
import path from "node:path";
import type * as vscode from "vscode";
import { confirm, notify } from "../notify";
import type { Services } from "../services";
import { commandPlace, installCopy, isForeign } from "./commandLine";

export async function installCommand(
  { installation }: Services,
  terminals: vscode.EnvironmentVariableCollection,
): Promise<void> {
  const { file, onPath } = commandPlace(homedir(), process.env);
  if (await isForeign(installation, file)) {
    await confirm(`Replace ${file}?`, "This extension did not put it there.", "Replace");
  }
  await installCopy(installation, file);
  if (onPath) {
    notify("Information", `The belay command is installed as ${file}.`);
    return;
  }
  const folder = path.dirname(file);
  terminals.description = "Puts the belay command on the PATH";
  terminals.append("PATH", path.delimiter + folder, { applyAtProcessCreation: true });
  notify(
    "Information",
    `The belay command works in the editor's new terminals. For other terminals, add ${folder} to your PATH.`,
  );
}
