// The names that the pinned SDKs declare, as the compiler reads them from their types.
import { fileURLToPath } from "node:url";
import type Anthropic from "@anthropic-ai/sdk";
import type { FinishReason, Interactions, Part } from "@google/genai";
import type OpenAI from "openai7";
import ts from "typescript";

export interface Vocabulary {
  messagesStops: Anthropic.StopReason | Anthropic.Beta.BetaStopReason;
  messagesRequestBlocks: (Anthropic.ContentBlockParam | Anthropic.Beta.BetaContentBlockParam)["type"];
  messagesTools: (Anthropic.ToolUnion | Anthropic.Beta.BetaToolUnion)["type"];
  messagesAnswerBlocks: (Anthropic.ContentBlock | Anthropic.Beta.BetaContentBlock)["type"];
  messagesEvents: Anthropic.Beta.BetaRawMessageStreamEvent["type"];
  messagesDeltas: Anthropic.Beta.BetaRawContentBlockDelta["type"];
  anthropicModels: Anthropic.Model;

  chatStops: OpenAI.ChatCompletion.Choice["finish_reason"];
  chatRequestParts: OpenAI.ChatCompletionContentPart["type"];
  chatDeltas: keyof OpenAI.ChatCompletionChunk.Choice.Delta;
  responsesStops: OpenAI.Responses.Response.IncompleteDetails["reason"];
  responsesRequestItems: OpenAI.Responses.ResponseInputItem["type"];
  responsesTools: OpenAI.Responses.Tool["type"];
  responsesAnswerItems: OpenAI.Responses.ResponseOutputItem["type"];
  responsesEvents: OpenAI.Responses.ResponseStreamEvent["type"];
  openaiModels: OpenAI.AllModels;

  geminiStops: `${FinishReason}`;
  geminiParts: keyof Part;
  geminiModels: Interactions.Model;
}

const file = fileURLToPath(import.meta.url);
const program = ts.createProgram([file], {
  module: ts.ModuleKind.Preserve,
  lib: ["lib.es5.d.ts"],
  types: [],
  strict: true,
});
const checker = program.getTypeChecker();
const declared = program.getSourceFile(file)?.statements.find(ts.isInterfaceDeclaration);

export function namesOf(kind: keyof Vocabulary): string[] {
  const member = declared?.members.find((member) => member.name?.getText() === kind);
  const type = member && checker.getTypeAtLocation(member);
  if (!type?.isUnion()) throw new Error(`The SDK no longer lists ${kind} in that type.`);
  return type.types.flatMap((name) => (name.isStringLiteral() ? [name.value] : []));
}
