// What becomes of every name in the pinned SDKs. Each is tried on the real binary, so a name that a newer SDK adds
// shows in a diff, under what Belay does with it by default. Handle it, or add it there if that is right.
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { type Protocol, Stage, type Step } from "./stage";
import { namesOf, type Vocabulary } from "./vocabulary";

const stage = new Stage();
beforeAll(() => stage.start());
afterAll(() => stage.stop());

/** Tries each name, and compares the outcomes with lists of names. Those that are `read` have tests of their own. */
async function expectOutcomes(
  names: string[],
  outcomeOf: (name: string) => Promise<string> | string | undefined,
  lists: Record<string, string>,
): Promise<void> {
  const expected = Object.fromEntries(Object.entries(lists).map(([key, list]) => [key, list.split(/\s+/).sort()]));
  const seen: Record<string, string[]> = {};
  for (const name of names.sort()) {
    const outcome = expected.read?.includes(name) ? "read" : await outcomeOf(name);
    if (outcome) (seen[outcome] ??= []).push(name);
  }
  expect(seen).toEqual(expected);
}

const question = { role: "user", content: "Why?" };
const clients = {
  "openai-chat": { path: "/v1/chat/completions", body: { messages: [question] } },
  "openai-responses": { path: "/v1/responses", body: { input: [question] } },
  anthropic: { path: "/v1/messages", body: { messages: [question], max_tokens: 1000 } },
};
type Client = keyof typeof clients;
const otherThan = (protocol: Protocol): Client => (protocol === "anthropic" ? "openai-chat" : "anthropic");

async function exchange(client: Client, provider: Protocol, step: Step, fields: object = {}) {
  const target = await stage.target(provider, step);
  const response = await stage.post(clients[client].path, { ...clients[client].body, model: target.name, ...fields });
  return { ok: response.ok, answer: await response.text(), sent: JSON.stringify((await target.calls())[0]?.Body) };
}

const reply = (type: string, body: string): Step => ({ reply: { header: { "Content-Type": [type] }, body } });
const whole = (body: object) => reply("application/json", JSON.stringify(body));
const frame = (event: Record<string, unknown>) =>
  (typeof event.type === "string" ? `event: ${event.type}\n` : "") + `data: ${JSON.stringify(event)}\n\n`;
const stream = (...events: Record<string, unknown>[]) => reply("text/event-stream", events.map(frame).join(""));

const text = "The counter is never reset.";
const message = { type: "message", id: "msg_1", role: "assistant", content: [{ type: "output_text", text }] };

describe("a reason to stop reaches a client of another protocol", () => {
  const stopOf = (provider: Protocol, body: (reason: string) => object) => async (reason: string) => {
    const { ok, answer } = await exchange(otherThan(provider), provider, whole(body(reason)));
    return ok ? String(/"(?:stop|finish)_reason":"(\w+)"/.exec(answer)?.[1]) : "failure";
  };

  test("from Messages", () =>
    expectOutcomes(
      namesOf("messagesStops"),
      stopOf("anthropic", (stop_reason) => ({ content: [{ type: "text", text }], stop_reason })),
      {
        read: "tool_use",
        stop: "end_turn stop_sequence",
        length: "max_tokens model_context_window_exceeded pause_turn compaction server_timeout",
        content_filter: "refusal",
        failure: "schema_enforcement_failed",
      },
    ));

  test("from Chat", () =>
    expectOutcomes(
      namesOf("chatStops"),
      stopOf("openai-chat", (finish_reason) => ({ choices: [{ message: { content: text }, finish_reason }] })),
      { read: "tool_calls function_call", end_turn: "stop", max_tokens: "length", refusal: "content_filter" },
    ));

  test("from Responses", () =>
    expectOutcomes(
      namesOf("responsesStops"),
      stopOf("openai-responses", (reason) => ({
        status: "incomplete",
        incomplete_details: { reason },
        output: [message],
      })),
      {
        max_tokens: "max_output_tokens max_messages",
        refusal: "content_filter",
        pause_turn: "steered reasoning_deadline_exceeded",
      },
    ));

  test("from Gemini", () =>
    expectOutcomes(
      namesOf("geminiStops"),
      stopOf("gemini", (finishReason) => ({ candidates: [{ content: { parts: [{ text }] }, finishReason }] })),
      {
        end_turn: "STOP FINISH_REASON_UNSPECIFIED",
        max_tokens: "MAX_TOKENS",
        pause_turn: "CONTINUATION", // With its token, it is followed.
        refusal: `SAFETY RECITATION LANGUAGE BLOCKLIST PROHIBITED_CONTENT SPII
          IMAGE_SAFETY IMAGE_PROHIBITED_CONTENT IMAGE_RECITATION`,
        failure: "MALFORMED_FUNCTION_CALL UNEXPECTED_TOOL_CALL TOO_MANY_TOOL_CALLS OTHER IMAGE_OTHER NO_IMAGE",
      },
    ));
});

describe("what a request holds is read, dropped in translation, or kept to its protocol", () => {
  const fateOf = (client: Client, fields: (type: string) => object) => async (type: string) => {
    const answer = { answer: { text } };
    const relayed = await exchange(client, client, answer, fields(type));
    if (!relayed.sent?.includes(`"${type}"`)) return "lost";
    const translated = await exchange(client, otherThan(client), answer, fields(type));
    if (translated.ok) return "dropped";
    return translated.sent === undefined && translated.answer.includes("can only go to") ? "kept" : translated.answer;
  };

  test("blocks of Messages", () =>
    expectOutcomes(
      namesOf("messagesRequestBlocks"),
      fateOf("anthropic", (type) => ({
        messages: [question, { role: "assistant", content: [{ type }, { type: "text", text }] }, question],
      })),
      {
        read: `text image document search_result thinking redacted_thinking tool_use tool_result compaction
          tool_addition tool_removal`,
        dropped: `server_tool_use web_search_tool_result web_fetch_tool_result tool_search_tool_result
          advisor_tool_result fallback`,
        kept: `code_execution_tool_result bash_code_execution_tool_result text_editor_code_execution_tool_result
          container_upload mcp_tool_listing mcp_tool_use mcp_tool_result`,
      },
    ));

  test("tools of Messages", () =>
    expectOutcomes(
      namesOf("messagesTools"),
      fateOf("anthropic", (type) => ({ tools: [{ name: "run", input_schema: { type: "object" } }, { type }] })),
      {
        read: "custom",
        dropped: `advisor_20260301 code_execution_20250522 code_execution_20250825 code_execution_20260120
          code_execution_20260521 tool_search_tool_bm25 tool_search_tool_bm25_20251119
          tool_search_tool_regex tool_search_tool_regex_20251119 web_fetch_20250910 web_fetch_20260209
          web_fetch_20260309 web_fetch_20260318 web_search_20250305 web_search_20260209 web_search_20260318`,
        kept: `bash_20241022 bash_20250124 browser_toolset_20260801 computer_20241022 computer_20250124
          computer_20251124 computer_toolset_20260801 mcp_toolset memory_20250818 text_editor_20241022
          text_editor_20250124 text_editor_20250429 text_editor_20250728 wait_20261101`,
      },
    ));

  test("parts of Chat", () =>
    expectOutcomes(
      namesOf("chatRequestParts"),
      fateOf("openai-chat", (type) => ({ messages: [{ role: "user", content: [{ type: "text", text }, { type }] }] })),
      { read: "text image_url file", kept: "input_audio" },
    ));

  test("items of Responses", () =>
    expectOutcomes(
      namesOf("responsesRequestItems"),
      fateOf("openai-responses", (type) => ({ input: [question, { type }, question] })),
      {
        read: `message reasoning function_call function_call_output custom_tool_call custom_tool_call_output
          tool_search_call tool_search_output additional_tools configuration_update current_time_reminder
          clock_call_output item_reference`,
        dropped: "clock_call reasoning_deadline web_search_call",
        kept: `apply_patch_call apply_patch_call_output code_interpreter_call compaction compaction_trigger
          computer_call computer_call_output file_search_call image_generation_call local_shell_call
          local_shell_call_output mcp_approval_request mcp_approval_response mcp_call mcp_list_tools program
          program_output shell_call shell_call_output video_metadata_call video_metadata_call_output
          video_read_call video_read_call_output`,
      },
    ));

  test("tools of Responses", () =>
    expectOutcomes(
      namesOf("responsesTools"),
      fateOf("openai-responses", (type) => ({ tools: [{ type: "function", name: "run" }, { type }] })),
      {
        read: "function custom namespace",
        dropped: `clock code_interpreter image_generation programmatic_tool_calling tool_search web_search
          web_search_2025_08_26 web_search_preview web_search_preview_2025_03_11`,
        kept: "apply_patch computer computer_use_preview file_search local_shell mcp shell video_read",
      },
    ));
});

describe("what an answer holds is read, or else relayed and passed over in translation", () => {
  const fateOf = (provider: Protocol, step: (name: string) => Step) => async (name: string) => {
    const { answer } = await exchange(otherThan(provider), provider, step(name), { stream: true });
    if (!answer.includes(text) || !/"(stop|end_turn)"/.test(answer)) return answer;
    if (provider === "gemini") return "passed"; // No client speaks it.
    const relayed = await exchange(provider, provider, step(name), { stream: true });
    return relayed.answer.includes(`"${name}"`) && relayed.answer.includes(text) ? "passed" : "lost";
  };

  const messages = (block: object, ...inside: Record<string, unknown>[]) =>
    stream(
      { type: "message_start", message: { content: [], usage: { input_tokens: 9 } } },
      { type: "content_block_start", index: 0, content_block: block },
      ...inside,
      { type: "content_block_stop", index: 0 },
      { type: "content_block_start", index: 1, content_block: { type: "text", text } },
      { type: "content_block_stop", index: 1 },
      { type: "message_delta", delta: { stop_reason: "end_turn" }, usage: { output_tokens: 9 } },
      { type: "message_stop" },
    );
  const opening = { type: "text", text: "Well. " };

  test("blocks of Messages", () =>
    expectOutcomes(
      namesOf("messagesAnswerBlocks"),
      fateOf("anthropic", (type) => messages({ type })),
      {
        read: "text thinking redacted_thinking tool_use",
        passed: `server_tool_use web_search_tool_result web_fetch_tool_result tool_search_tool_result
          advisor_tool_result code_execution_tool_result bash_code_execution_tool_result
          text_editor_code_execution_tool_result container_upload mcp_tool_listing mcp_tool_use
          mcp_tool_result compaction fallback`,
      },
    ));

  test("events of Messages", () =>
    expectOutcomes(
      namesOf("messagesEvents"),
      fateOf("anthropic", (type) => messages(opening, { type })),
      { read: "message_start content_block_start content_block_delta content_block_stop message_delta message_stop" },
    ));

  test("deltas of Messages", () =>
    expectOutcomes(
      namesOf("messagesDeltas"),
      fateOf("anthropic", (type) => messages(opening, { type: "content_block_delta", index: 0, delta: { type } })),
      {
        read: "text_delta thinking_delta signature_delta input_json_delta",
        passed: "citations_delta compaction_delta",
      },
    ));

  const responses = (event: Record<string, unknown>) =>
    stream({ type: "response.created", response: { id: "resp_1" } }, event, {
      type: "response.completed",
      response: { output: [message], usage: { input_tokens: 9, output_tokens: 9 } },
    });

  test("items of Responses", () =>
    expectOutcomes(
      namesOf("responsesAnswerItems"),
      fateOf("openai-responses", (type) =>
        responses({ type: "response.output_item.done", output_index: 0, item: { type, id: "item_1" } }),
      ),
      {
        read: "message reasoning function_call custom_tool_call",
        passed: `additional_tools apply_patch_call apply_patch_call_output clock_call clock_call_output
          code_interpreter_call compaction computer_call computer_call_output current_time_reminder
          custom_tool_call_output file_search_call function_call_output image_generation_call
          local_shell_call local_shell_call_output mcp_approval_request mcp_approval_response mcp_call
          mcp_list_tools program program_output reasoning_deadline shell_call shell_call_output
          tool_search_call tool_search_output video_metadata_call video_metadata_call_output video_read_call
          video_read_call_output web_search_call`,
      },
    ));

  test("events of Responses", () => {
    const pairs = (names: string, ...stages: string[]) =>
      names.split(" ").flatMap((name) => stages.map((stage) => `response.${name}.${stage}`));
    return expectOutcomes(
      namesOf("responsesEvents"),
      fateOf("openai-responses", (type) => responses({ type })),
      {
        read: [
          "error response.created response.queued response.in_progress",
          "response.completed response.incomplete response.failed",
          ...pairs("output_item content_part reasoning_summary_part", "added", "done"),
          ...pairs("output_text refusal reasoning_text reasoning_summary_text", "delta", "done"),
          ...pairs("function_call_arguments custom_tool_call_input", "delta", "done"),
        ].join(" "),
        passed: [
          "response.output_text.annotation.added response.compaction.compacting",
          "response.code_interpreter_call.interpreting",
          ...pairs("audio audio.transcript code_interpreter_call_code mcp_call_arguments", "delta", "done"),
          ...pairs("shell_call_command", "added", "delta", "done"),
          ...pairs("shell_call_output_content", "delta", "done"),
          ...pairs("file_search_call web_search_call", "in_progress", "searching", "completed"),
          ...pairs("code_interpreter_call", "in_progress", "completed"),
          ...pairs("image_generation_call", "in_progress", "generating", "partial_image", "completed"),
          ...pairs("mcp_call mcp_list_tools", "in_progress", "completed", "failed"),
        ].join(" "),
      },
    );
  });

  test("deltas of Chat", () =>
    expectOutcomes(
      namesOf("chatDeltas"),
      fateOf("openai-chat", (field) =>
        stream({ choices: [{ delta: { content: text, [field]: {} } }] }, { choices: [{ finish_reason: "stop" }] }),
      ),
      { read: "role content refusal tool_calls function_call", passed: "audio" },
    ));

  test("parts of Gemini", () =>
    expectOutcomes(
      namesOf("geminiParts"),
      fateOf("gemini", (field) =>
        stream({ candidates: [{ content: { parts: [{ [field]: {} }, { text }] }, finishReason: "STOP" }] }),
      ),
      {
        read: "text thought thoughtSignature functionCall",
        passed: `audioTranscription codeExecutionResult executableCode fileData functionResponse inlineData
          mediaProcessing mediaResolution partMetadata speechMetadata toolCall toolResponse videoMetadata`,
      },
    ));
});

describe("a model has a window and a price of its own, or else an earlier model's", () => {
  /** Passes over the ids that are unfit for a coding agent. */
  function expectCatalogued(preset: string, kind: keyof Vocabulary, rest: Record<string, string>, unfit = /^$/) {
    const ids = namesOf(kind).filter((id) => !unfit.test(id));
    const table = stage.belay("route", "set", preset, ...ids.map((id) => `${preset}/${id}`)).split("\n");
    const standingOf = (id: string) => {
      const row = table.find((line) => line.includes(` ${preset}/${id} `));
      if (!row || row.includes("unknown")) return "unknown";
      return row.includes("~") ? "estimated" : undefined;
    };
    return expectOutcomes(ids, standingOf, rest);
  }

  test("at Anthropic", () => expectCatalogued("anthropic", "anthropicModels", {}));

  test("at OpenAI", () => {
    const estimated = `gpt-6.3-astra-law gpt-6.3-astra-healthcare gpt-6.1-terra-healthcare gpt-6-luna-healthcare
      gpt-rosalind-research gpt-5.1-mini`;
    const unfit = /audio|search-preview|deep-research|computer-use|^gpt-(3\.5|4)(-|$)/;
    return expectCatalogued("openai", "openaiModels", { estimated }, unfit);
  });

  test("at Google", () =>
    expectCatalogued(
      "gemini",
      "geminiModels",
      { unknown: "gemma-4-26b-a4b-it gemma-4-31b-it" }, // The catalogue's sources give them no price.
      /image|banana|tts|lyria|robotics|omni/,
    ));
});
