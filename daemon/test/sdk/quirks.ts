// Streams as Chat Completions providers really send them, each with the message that it means.
import type { Message } from "./clients";

const chunk = (fields: object) => `data: ${JSON.stringify({ id: "c1", created: 1, model: "m", ...fields })}\n\n`;
const delta = (delta: object) => chunk({ choices: [{ index: 0, delta }] });
const finish = (finish_reason: string) => chunk({ choices: [{ index: 0, delta: {}, finish_reason }] });
const done = "data: [DONE]\n\n";
const tool = (fields: object, name: string | undefined, input: string) =>
  delta({ tool_calls: [{ ...fields, function: { name, arguments: input } }] });

const greeting = delta({ role: "assistant", content: "Déjà " }) + delta({ content: "vu 🙂" });
const whole = greeting + finish("stop") + done;
const said: Partial<Message> = { text: "Déjà vu 🙂", calls: [], stop: "finished" };

const twoCalls = (first: object, more: object, second: object) =>
  tool(first, "write", '{"path":') + tool(more, undefined, '"a.go"}') + tool(second, "run", "{}");
const usualCalls = twoCalls(
  { index: 0, id: "a", type: "function" },
  { index: 0 },
  { index: 1, id: "b", type: "function" },
);
const end = finish("tool_calls") + done;
const called: Partial<Message> = {
  calls: [
    { name: "write", input: { path: "a.go" } },
    { name: "run", input: {} },
  ],
  stop: "tools",
};

const usage = { prompt_tokens: 9, completion_tokens: 4, total_tokens: 13, prompt_tokens_details: { cached_tokens: 2 } };
const oneBody = {
  id: "c1",
  choices: [{ index: 0, message: { role: "assistant", content: said.text }, finish_reason: "stop" }],
};

export const quirks: [name: string, body: string, means: Partial<Message>][] = [
  ["tool calls without an index", twoCalls({ id: "a" }, {}, { id: "b" }) + end, called],
  ["parallel calls all at index 0", twoCalls({ index: 0, id: "a" }, { index: 0 }, { index: 0, id: "b" }) + end, called],
  ["calls without id or type", twoCalls({ index: 0 }, { index: 0 }, { index: 1 }) + end, called],
  ["calls that count from 1", twoCalls({ index: 1, id: "a" }, { index: 1 }, { index: 2, id: "b" }) + end, called],
  ["stop after tool calls", usualCalls + finish("stop") + done, called],
  ["tool calls without a finish reason", usualCalls + done, called],
  ["no [DONE]", greeting + finish("stop"), said],
  ["no finish reason", greeting + done, said],
  ["no role", delta({ content: said.text }) + finish("stop") + done, said],
  ["an id that changes", whole.replace("c1", "c0"), said],
  [
    "empty choices, and a choice without a delta",
    chunk({ id: "", choices: [] }) + chunk({ choices: [{ index: 0 }] }) + whole,
    said,
  ],
  ["a finish without a delta", greeting + chunk({ choices: [{ index: 0, finish_reason: "stop" }] }) + done, said],
  [
    "usage after the finish",
    greeting + finish("stop") + chunk({ choices: [], usage }) + done,
    { usage: { input: 9, cached: 2, output: 4 } },
  ],
  [
    "usage without choices",
    greeting + finish("stop") + chunk({ usage }) + done,
    { usage: { input: 9, cached: 2, output: 4 } },
  ],
  ["an empty answer", finish("stop") + done, { text: "", stop: "finished" }],
  [
    "comments, pings and empty events",
    greeting + ": keep-alive\n\nevent: ping\ndata: {}\n\ndata:\n\n" + finish("stop") + done,
    said,
  ],
  ["a byte-order mark and CRLF", "\uFEFF" + whole.replaceAll("\n", "\r\n"), said],
  ["CR, and no space after the colon", whole.replaceAll("\n", "\r").replaceAll("data: ", "data:"), said],
  ["data over several lines", whole.replaceAll('"choices"', '\ndata: "choices"'), said],
  ["one JSON body", JSON.stringify(oneBody, null, 2), said],
  [
    "a call cut off by the limit",
    greeting + tool({ index: 0, id: "a" }, "write", '{"pa') + finish("length") + done,
    { ...said, stop: "limit" },
  ],
];

/** These look finished, and are not. */
export const falseEnds: [name: string, body: string][] = [
  ["arguments that do not parse", tool({ index: 0, id: "a", type: "function" }, "write", '{"pa') + end],
  ...["error", "network_error", "insufficient_system_resource"].map((reason): [string, string] => [
    `the finish reason ${reason}`,
    delta({ role: "assistant", content: "The retry loop never" }) + finish(reason) + done,
  ]),
];
