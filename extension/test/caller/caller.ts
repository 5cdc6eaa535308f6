// A second extension. It reads a question from a file, asks through vscode.lm, and writes down what came back.
import { readFile, rename, writeFile } from "node:fs/promises";
import * as vscode from "vscode";

export interface Question {
  route: string;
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

export function activate(): void {
  vscode.commands.registerCommand("caller.ask", async () => {
    const { route, reply } = JSON.parse(await readFile(process.env.CALLER_QUESTION ?? "", "utf8")) as Question;
    const models = await vscode.lm.selectChatModels({ vendor: "belay" });
    const listed = models.map(({ id, maxInputTokens }) => ({ id, maxInputTokens }));
    const outcome: Outcome = { models: listed, pieces: [], toolCalls: [] };
    try {
      for (const model of models.filter(({ id }) => id === route)) await ask(model, outcome);
    } catch (error) {
      const { code, message } = error as vscode.LanguageModelError;
      outcome.error = { code, message };
    }
    await writeFile(`${reply}.draft`, JSON.stringify(outcome));
    await rename(`${reply}.draft`, reply);
  });
}

async function ask(model: vscode.LanguageModelChat, outcome: Outcome): Promise<void> {
  const picture = vscode.LanguageModelDataPart.image(Buffer.from("picture"), "image/png");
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
