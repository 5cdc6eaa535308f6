import { expect, test } from "vitest";
import type { LanguageModelChatRequestMessage, ProvideLanguageModelChatResponseOptions } from "vscode";
import { modelInformation, nameable } from "./information";
import { chatRequest, measure } from "./request";

const roles = { user: 1, assistant: 2, system: 3 };
const message = (role: keyof typeof roles, ...content: unknown[]) =>
  ({ role: roles[role], content, name: undefined }) as unknown as LanguageModelChatRequestMessage;
const text = (value: string) => ({ value });
const data = (mimeType: string, bytes = "abc") => ({ mimeType, data: Buffer.from(bytes) });
const picture = { type: "image_url", image_url: { url: "data:image/png;base64,YWJj" } };

function convert(messages: LanguageModelChatRequestMessage[], options: object = {}) {
  const all = { toolMode: 1, ...options } as unknown as ProvideLanguageModelChatResponseOptions;
  return JSON.parse(JSON.stringify(chatRequest("coding", messages, all))) as { messages: { role: string }[] };
}

test("only the assistant messages that come before any turn are the system prompt", () => {
  const turns = (["system", "assistant", "user", "assistant", "user"] as const).map((role) => message(role, text("x")));
  expect(convert(turns).messages.map(({ role }) => role)).toEqual(["system", "system", "user", "assistant", "user"]);
});

test("tool results come straight after their calls, and their pictures follow", () => {
  const calls = ["c1", "c2"].map((callId) => ({ callId, name: "look", input: { at: callId } }));
  const results = [
    { callId: "c1", content: [text("seen"), data("image/png")] },
    { callId: "c2", content: [{ value: { node: 1 } }] },
  ];
  expect(convert([message("assistant", ...calls), message("user", text("Go on."), ...results)]).messages).toEqual([
    {
      role: "assistant",
      content: null,
      tool_calls: ["c1", "c2"].map((id) => ({
        id,
        type: "function",
        function: { name: "look", arguments: `{"at":"${id}"}` },
      })),
    },
    { role: "tool", tool_call_id: "c1", content: "seen" },
    { role: "tool", tool_call_id: "c2", content: '{"node":1}' },
    { role: "user", content: [picture, { type: "text", text: "Go on." }] },
  ]);
});

test("hints for other providers, thinking and empty messages are left out", () => {
  const messages = [
    message("user", data("application/json", "{}"), data("cache_control")),
    message("assistant", { value: "Hmm.", id: "t", metadata: undefined }, text("")),
  ];
  expect(convert(messages).messages).toEqual([{ role: "user", content: "{}" }]);
});

test("what no model can be sent is refused, not dropped", () => {
  expect(() => convert([message("user", data("video/mp4"))])).toThrow("video/mp4");
});

test("tools and known options pass, and options cannot replace the model", () => {
  const modelOptions = { temperature: 0, model: "costly/model", _private: true };
  expect(convert([], { toolMode: 2, tools: [{ name: "look", description: "Looks" }], modelOptions })).toEqual({
    model: "coding",
    temperature: 0,
    messages: [],
    tool_choice: "required",
    tools: [
      {
        type: "function",
        function: { name: "look", description: "Looks", parameters: { type: "object", properties: {} } },
      },
    ],
  });
});

test("a picture is counted as one, not by its bytes", () => {
  expect(measure(message("user", text("What is this?"), data("image/png")))).toEqual({
    text: "What is this?",
    attachments: 1,
  });
});

test("a model that may write its whole window still has room to read, and globs are no models", () => {
  const route = { name: "local", targets: [], contextWindow: 8000, maxOutputTokens: 8000, tools: true, images: false };
  expect(modelInformation(route)).toMatchObject({ maxInputTokens: 6000, maxOutputTokens: 2000 });
  expect(nameable([route, { ...route, name: "claude-*" }])).toEqual([route]);
});
