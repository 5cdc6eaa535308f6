import * as vscode from "vscode";
import { messageOf, notice } from "../text/escape";

export interface Question {
  title: string;
  prompt: string;
  value?: string;
  placeholder?: string;
  password?: boolean;
  /** A page that a button opens. */
  help?: { tooltip: string; url: string };
  /** Acts on the answer. If it returns or throws a complaint, the box stays open with what was typed. */
  accept: (answer: string) => Promise<string | undefined> | string | undefined;
}

/** Asks until an answer is accepted. It stays open while the user fetches something from another window. */
export function ask({ title, prompt, value = "", placeholder, password, help, accept }: Question) {
  const box = vscode.window.createInputBox();
  Object.assign(box, { title, prompt: notice(prompt), value, placeholder, password, ignoreFocusOut: true });
  if (help) box.buttons = [{ iconPath: new vscode.ThemeIcon("link-external"), tooltip: help.tooltip }];
  box.onDidTriggerButton(() => help && vscode.env.openExternal(vscode.Uri.parse(help.url)));
  box.onDidChangeValue(() => (box.validationMessage = undefined));
  return new Promise<string | undefined>((resolve) => {
    box.onDidAccept(async () => {
      if (box.busy) return;
      box.busy = true;
      const answer = box.value.trim();
      const complaint = await Promise.resolve(answer).then(accept).catch(messageOf);
      box.busy = false;
      box.validationMessage = complaint && notice(complaint);
      if (!complaint) resolve(answer);
    });
    box.onDidHide(() => resolve(undefined));
    box.show();
  }).finally(() => {
    box.dispose();
  });
}

export function separator(label: string): vscode.QuickPickItem {
  return { label, kind: vscode.QuickPickItemKind.Separator };
}
