// The AI SDK's default OpenAI model sends earlier output back as references to items that it takes to be stored.
import { createOpenAI } from "@ai-sdk/openai";
import { generateText, type ModelMessage, stepCountIs, streamText, tool } from "ai";
import { afterAll, beforeAll, expect, test } from "vitest";
import { z } from "zod";
import { means, places, protocols, Stage, type Step, type Target, token } from "./stage";

const stage = new Stage();
beforeAll(() => stage.start());
afterAll(() => stage.stop());

const outage: Step = { refusal: { status: 503, message: "No healthy upstream." } };
const say = (text: string): Step => ({ answer: { thinking: "Let me see.", text } });
const tools = { read: tool({ inputSchema: z.object({}), execute: () => "the source" }) };

/** Asks a question, and adds it and its answer to the messages. */
async function ask(messages: ModelMessage[], question: string, route: Target[], stream: boolean): Promise<string> {
  const openai = createOpenAI({ baseURL: `${stage.gateway}/v1`, apiKey: token });
  const model = openai(route.map((target) => target.name).join(","));
  messages.push({ role: "user", content: question });
  const options = { model, messages, tools, stopWhen: stepCountIs(2), maxRetries: 0 };
  const result = stream ? streamText(options) : await generateText(options);
  messages.push(...(await result.responseMessages));
  return result.text;
}

const cases = protocols.flatMap((fallback) => [true, false].map((stream) => ({ fallback, stream })));

test.for(cases)("a conversation fails over to $fallback and back, streamed: $stream", async ({ fallback, stream }) => {
  const reading: Step = { answer: { text: "Reading.", toolCalls: [{ name: "read", arguments: "{}" }] } };
  const primary = await stage.target("openai-responses", say("One."), outage);
  const backup = await stage.target(fallback, reading, say("Two."));
  const recovered = await stage.target("openai-responses", say("Three."));
  const messages: ModelMessage[] = [];

  expect(await ask(messages, "First?", [primary, backup], stream)).toBe("One.");
  expect(await ask(messages, "Second?", [primary, backup], stream)).toBe("Two.");
  expect(await ask(messages, "Third?", [recovered], stream)).toBe("Three.");

  const story = ["First?", "One.", "Second?", "Reading.", "", "Two.", "Third?"];
  const seen = async (target: Target) => (await target.calls()).at(-1)?.Turns.map((turn) => turn.Text);
  expect(await seen(backup)).toEqual(story.slice(0, 5));
  expect(await seen(recovered)).toEqual(story);
  expect([...(await backup.calls()), ...(await recovered.calls())].map((call) => call.Rejection)).toEqual(["", "", ""]);
});

test("an answer that two providers made comes back whole", async () => {
  const text = "The retry loop never resets its counter, so the second outage is never retried at all.";
  const primary = await stage.target("openai-responses", {
    answer: { text, break: { at: places.text, by: means.cut } },
  });
  const backup = await stage.target("anthropic", { answer: { text } }, say("Done."));
  const messages: ModelMessage[] = [];
  expect(await ask(messages, "Why?", [primary, backup], true)).toBe(text);
  await ask(messages, "Fix it.", [backup], true);
  expect((await backup.calls()).at(-1)?.Turns.map((turn) => turn.Text)).toEqual(["Why?", text, "Fix it."]);
});

test("an item that Belay has forgotten gets the remedy, and no provider is called", async () => {
  const target = await stage.target("anthropic", say("One."));
  const earlier = { type: "text", text: "Hello.", providerOptions: { openai: { itemId: "msg_belay_gone" } } } as const;
  await expect(ask([{ role: "assistant", content: [earlier] }], "And?", [target], false)).rejects.toThrow(
    "store: false",
  );
  expect(await target.calls()).toEqual([]);
});
