// A second extension. Each of its commands reads a question from a file, and writes down what came of it.
import { readFile, rename, writeFile } from "node:fs/promises";
import { setTimeout } from "node:timers/promises";
import * as vscode from "vscode";

export interface Question {
  argument: string;
  /** Where the outcome goes. */
  reply: string;
}

export interface Outcome {
  models: { id: string; maxInputTokens: number }[];
  tokens?: number;
  pieces: string[];
  toolCalls: { callId: string; name: string; input: object }[];
  error?: { code?: string; message: string };
}

/** A real PNG, since the editor decodes pictures on their way. */
const pixel = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg==";

export function activate(): void {
  serve("caller.ask", askRoute);
  serve("caller.configure", configure);
  serve("caller.typeSettings", replaceSettings);
}

function serve(command: string, handle: (argument: string) => Promise<unknown>): void {
  vscode.commands.registerCommand(command, async () => {
    const { argument, reply } = JSON.parse(await readFile(process.env.CALLER_QUESTION ?? "", "utf8")) as Question;
    await writeFile(`${reply}.draft`, JSON.stringify((await handle(argument)) ?? null));
    await rename(`${reply}.draft`, reply);
  });
}

async function configure(changes: string): Promise<void> {
  for (const [name, value] of JSON.parse(changes) as [string, unknown][]) {
    await vscode.workspace.getConfiguration().update(name, value ?? undefined, true);
  }
}

/** Edits settings.json in the editor, since code-server does not notice a change on disk. */
async function replaceSettings(text: string): Promise<void> {
  await vscode.commands.executeCommand("workbench.action.openSettingsJson");
  let editor;
  while (!(editor = vscode.window.activeTextEditor)?.document.fileName.endsWith("settings.json")) await setTimeout(50);
  const whole = new vscode.Range(0, 0, editor.document.lineCount, 0);
  await editor.edit((edit) => edit.replace(whole, text));
  await vscode.commands.executeCommand("workbench.action.files.save");
  await vscode.commands.executeCommand("workbench.action.closeActiveEditor");
}

async function askRoute(route: string): Promise<Outcome> {
  const models = await vscode.lm.selectChatModels({ vendor: "belay" });
  const listed = models.map(({ id, maxInputTokens }) => ({ id, maxInputTokens }));
  const outcome: Outcome = { models: listed, pieces: [], toolCalls: [] };
  try {
    for (const model of models.filter(({ id }) => id === route)) await ask(model, outcome);
  } catch (error) {
    const { code, message } = error as vscode.LanguageModelError;
    outcome.error = { code, message };
  }
  return outcome;
}

async function ask(model: vscode.LanguageModelChat, outcome: Outcome): Promise<void> {
  const picture = vscode.LanguageModelDataPart.image(Buffer.from(pixel, "base64"), "image/png");
  const question = vscode.LanguageModelChatMessage.User([new vscode.LanguageModelTextPart("Mend this."), picture]);
  const messages = [vscode.LanguageModelChatMessage.Assistant("You are a careful engineer."), question];
  const tools = [{ name: "read_file", description: "Reads a file", inputSchema: { type: "object" } }];
  outcome.tokens = await model.countTokens("Some forty characters of ordinary words.");
  for await (const part of (await model.sendRequest(messages, { tools })).stream) {
    if (part instanceof vscode.LanguageModelTextPart) outcome.pieces.push(part.value);
    if (part instanceof vscode.LanguageModelToolCallPart) {
      outcome.toolCalls.push({ callId: part.callId, name: part.name, input: part.input });
    }
  }
}
