// Questions that can be walked back through. Escape throws the editor's CancellationError.
import * as vscode from "vscode";
import { messageOf, notice } from "../text/escape";
import { stopped } from "../text/words";

/** What the questions of one step have in common. */
export interface Frame {
  title: string;
  canGoBack?: boolean;
}

export type Step = (frame: Frame) => Promise<unknown>;

class Back extends Error {}

/** Takes the steps in turn. The list is made anew each time, since an answer decides which steps follow it. */
export async function walk(title: string, steps: () => Step[]): Promise<void> {
  for (let index = 0; index < steps().length;) {
    try {
      await steps()[index]?.({ title, canGoBack: index > 0 });
      index++;
    } catch (error) {
      if (!(error instanceof Back)) throw error;
      index--;
    }
  }
}

/** Shows a box or a list until `wire` settles it. It stays open while the user fetches something from another window. */
export async function show<T>(
  input: vscode.InputBox | vscode.QuickPick<vscode.QuickPickItem>,
  { title, canGoBack }: Frame,
  wire: (settle: (answer: T) => void, closed: vscode.CancellationToken) => void,
  /** Takes back part of the answer, if there is any, in place of a whole step. */
  undo?: () => boolean,
): Promise<T> {
  const closing = new vscode.CancellationTokenSource();
  Object.assign(input, { title, ignoreFocusOut: true });
  if (canGoBack) input.buttons = [vscode.QuickInputButtons.Back, ...input.buttons];
  try {
    return await new Promise<T>((resolve, reject) => {
      input.onDidHide(() => reject(new vscode.CancellationError()));
      input.onDidTriggerButton((button) => {
        if (button !== vscode.QuickInputButtons.Back) return;
        const undone = undo?.();
        if (!undone) reject(new Back());
      });
      wire(resolve, closing.token);
      input.show();
    });
  } finally {
    closing.cancel();
    input.dispose();
  }
}

export function pick<T extends vscode.QuickPickItem>(frame: Frame, placeholder: string, items: T[]): Promise<T> {
  const picker = Object.assign(vscode.window.createQuickPick<T>(), { placeholder, items });
  const usual = items.filter(({ picked }) => picked);
  if (usual.length > 0) picker.activeItems = usual;
  return show(picker, frame, (settle) => picker.onDidAccept(() => picker.selectedItems.slice(0, 1).forEach(settle)));
}

/** A string refuses the answer. A doubt is shown once, and the same answer is then taken. */
export type Objection = string | { doubt: string } | undefined;

export interface Question {
  prompt: string;
  value?: string;
  placeholder?: string;
  password?: boolean;
  /** A page that a button opens. */
  help?: { tooltip: string; url: string };
  /** A button that leaves the question unanswered, for another. */
  instead?: { tooltip: string; icon: string };
  /** Judges the answer, and may throw. The token is cancelled if the user leaves meanwhile. */
  accept?: (answer: string, closed: vscode.CancellationToken) => Promise<Objection> | Objection;
}

/** Asks until an answer is accepted. Resolves to undefined only for the button `instead`. */
export function ask(frame: Frame, question: Question & { instead?: never }): Promise<string>;
export function ask(frame: Frame, question: Question): Promise<string | undefined>;
export function ask(frame: Frame, { prompt, value = "", help, instead, accept, ...look }: Question) {
  const box = Object.assign(vscode.window.createInputBox(), { prompt: notice(prompt), value, ...look });
  const helpButton = help && { iconPath: new vscode.ThemeIcon("link-external"), tooltip: help.tooltip };
  const insteadButton = instead && { iconPath: new vscode.ThemeIcon(instead.icon), tooltip: instead.tooltip };
  box.buttons = [insteadButton, helpButton].filter((button) => button !== undefined);
  let doubted: string | undefined;
  box.onDidChangeValue(() => (box.validationMessage = undefined));
  return show<string | undefined>(box, frame, (settle, closed) => {
    box.onDidTriggerButton((button) => {
      if (button === insteadButton) settle(undefined);
      if (button === helpButton && help) void vscode.env.openExternal(vscode.Uri.parse(help.url));
    });
    box.onDidAccept(async () => {
      if (box.busy) return;
      const answer = box.value.trim();
      box.busy = true;
      const judge = async () => (answer === doubted ? undefined : accept?.(answer, closed));
      const objection = await judge().catch(messageOf);
      box.busy = false;
      doubted = typeof objection === "object" ? answer : undefined;
      if (objection === undefined) settle(answer);
      else box.validationMessage = validation(objection);
    });
  });
}

function validation(objection: string | { doubt: string }): string | vscode.InputBoxValidationMessage {
  if (typeof objection === "string") return notice(objection);
  const message = `${stopped(notice(objection.doubt))} Press Enter again to go on all the same.`;
  return { message, severity: vscode.InputBoxValidationSeverity.Warning };
}

export function separator(label: string): vscode.QuickPickItem {
  return { label, kind: vscode.QuickPickItemKind.Separator };
}
