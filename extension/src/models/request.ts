// The editor's chat messages as a Chat Completions body. Parts are told apart by shape, since
// callers may pass kinds that this version of the API does not declare.
import type { LanguageModelChatRequestMessage, ProvideLanguageModelChatResponseOptions } from "vscode";

type Content =
  | { type: "text"; text: string }
  | { type: "image_url"; image_url: { url: string } }
  | { type: "file"; file: { filename: string; file_data: string } };

interface ToolCall {
  id: string;
  type: "function";
  function: { name: string; arguments: string };
}

interface Message {
  role: "system" | "user" | "assistant" | "tool";
  content: string | Content[] | null;
  tool_calls?: ToolCall[];
  tool_call_id?: string;
}

interface Part {
  value?: unknown;
  mimeType?: string;
  data?: Uint8Array;
  callId?: string;
  name?: string;
  input?: object;
  content?: Part[];
}

const [userRole, assistantRole] = [1, 2];
const requiredToolMode = 2;

const modelOptions = new Set([
  "temperature",
  "top_p",
  "max_tokens",
  "max_completion_tokens",
  "stop",
  "seed",
  "frequency_penalty",
  "presence_penalty",
  "reasoning_effort",
  "response_format",
]);

export function chatRequest(
  model: string,
  messages: readonly LanguageModelChatRequestMessage[],
  options: ProvideLanguageModelChatResponseOptions,
): object {
  const tools = options.tools?.map(({ name, description, inputSchema }) => ({
    type: "function",
    function: { name, description, parameters: inputSchema ?? { type: "object", properties: {} } },
  }));
  const mode: number = options.toolMode;
  return {
    ...Object.fromEntries(Object.entries(options.modelOptions ?? {}).filter(([name]) => modelOptions.has(name))),
    model,
    messages: withSystemPrompt(messages.flatMap(chatMessages)),
    ...(tools?.length ? { tools, tool_choice: mode === requiredToolMode ? "required" : undefined } : {}),
  };
}

/** A message's text, and the number of its pictures and documents. */
export function measure(message: LanguageModelChatRequestMessage): { text: string; attachments: number } {
  const converted = chatMessages(message);
  const parts = converted.flatMap(({ content }) => (typeof content === "string" ? textPart(content) : (content ?? [])));
  const calls = converted.flatMap(({ tool_calls = [] }) => tool_calls.map((call) => JSON.stringify(call.function)));
  return { text: textOf(parts) + calls.join(""), attachments: parts.filter(({ type }) => type !== "text").length };
}

/** The stable API has no system role, so Cline and others send the system prompt as a leading assistant message. */
function withSystemPrompt(messages: Message[]): Message[] {
  const firstTurn = messages.findIndex(({ role, tool_calls }) => role === "user" || tool_calls);
  return messages.map((message, index) => (index < firstTurn ? { ...message, role: "system" } : message));
}

function chatMessages(message: LanguageModelChatRequestMessage): Message[] {
  const role: number = message.role;
  const parts = message.content.filter((part): part is Part => typeof part === "object" && part !== null);
  const results = parts.flatMap(({ callId, content }) =>
    callId !== undefined && content ? { callId, content: content.flatMap(resultContent) } : [],
  );
  const answers = results.map(({ callId, content }): Message => ({
    role: "tool",
    tool_call_id: callId,
    content: textOf(content),
  }));
  // A tool's message holds only text, so its pictures follow in the user's.
  const attachments = results.flatMap(({ content }) => content.filter(({ type }) => type !== "text"));
  const content = [...attachments, ...parts.flatMap(contentOf)];
  const own = role === userRole ? userMessage(content) : modelMessage(role, textOf(content), parts.flatMap(toolCall));
  return [...answers, ...own];
}

function userMessage(content: Content[]): Message[] {
  const [first] = content;
  if (!first) return [];
  return [{ role: "user", content: content.length === 1 && first.type === "text" ? first.text : content }];
}

function modelMessage(role: number, text: string, calls: ToolCall[]): Message[] {
  if (calls.length > 0) return [{ role: "assistant", content: text || null, tool_calls: calls }];
  return text ? [{ role: role === assistantRole ? "assistant" : "system", content: text }] : [];
}

function toolCall({ callId: id, name, input }: Part): ToolCall[] {
  if (id === undefined || name === undefined) return [];
  return [{ id, type: "function", function: { name, arguments: JSON.stringify(input ?? {}) } }];
}

function resultContent(part: Part): Content[] {
  return typeof part.value === "object" ? textPart(JSON.stringify(part.value)) : contentOf(part);
}

function contentOf(part: Part): Content[] {
  // Another model's thinking has a value too, but is no part of the conversation.
  if (typeof part.value === "string") return "metadata" in part ? [] : textPart(part.value);
  const { mimeType = "", data } = part;
  // What is not a media type, such as cache_control, is a hint for another provider.
  if (!data || !mimeType.includes("/")) return [];
  const bytes = Buffer.from(data);
  if (/^text\/|[/+](json|xml)\b/.test(mimeType)) return textPart(bytes.toString());
  const url = `data:${mimeType};base64,${bytes.toString("base64")}`;
  if (mimeType.startsWith("image/")) return [{ type: "image_url", image_url: { url } }];
  if (mimeType === "application/pdf") return [{ type: "file", file: { filename: "document.pdf", file_data: url } }];
  throw new Error(`Belay cannot send ${mimeType} to a model. Send text, a picture or a PDF.`);
}

function textPart(text: string): Content[] {
  return text ? [{ type: "text", text }] : [];
}

function textOf(content: Content[]): string {
  return content.map((part) => (part.type === "text" ? part.text : "")).join("");
}
