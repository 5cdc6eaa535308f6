// Every pairing of an inbound and a provider protocol, judged by the vendors' own SDKs.
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { clients, type Conversation, question, resultOf } from "./clients";
import { falseEnds, quirks } from "./quirks";
import { type Answer, manners, means, places, protocols, Stage, type Step, stops, type Target } from "./stage";

const stage = new Stage();
beforeAll(() => stage.start());
afterAll(() => stage.stop());

const thinking = "The counter is only ever raised, so I should look at where it is reset.";
const text =
  "The retry loop never resets its counter. Déjà vu: 再試行 🙂\n\nI will fix the loop, and then run its tests.";
const calls = [
  { name: "write", input: { path: "loop.go", text: 'failures = 0 // "reset" – always\n' } },
  { name: "run", input: { command: "go test ./..." } },
];
const edit: Answer = {
  thinking,
  text,
  toolCalls: calls.map(({ name, input }) => ({ name, arguments: JSON.stringify(input) })),
  usage: { input: 100, cacheRead: 900, output: 70, reasoning: 20 },
};
const edited = { text, calls, stop: "tools", usage: { input: 1000, cached: 900, output: 70 } };
const closing: Step = { answer: { text: "All tests pass." } };
const outage: Step = { refusal: { status: 503, message: "No healthy upstream." } };
const forms = [
  { form: "streamed", stream: true },
  { form: "whole", stream: false },
];

const broken = (at: number, by: number): Step => ({ answer: { ...edit, break: { at, by } } });
const raw = (body: string): Step => ({ reply: { header: { "Content-Type": ["text/event-stream"] }, body } });
const route = (...targets: Target[]) => targets.map((target) => target.name).join(",");

/** Takes the values in turn, so that a matrix meets them all without growing. */
function rotate(choices: Record<string, number>): () => number {
  const values = Object.values(choices);
  let turn = 0;
  return () => values[turn++ % values.length] ?? 0;
}

/** Sends the last answer back with its results. The provider must take it at the first call, and see all of it. */
async function expectSecondTurn(conversation: Conversation, target: Target, stream: boolean) {
  const before = (await target.calls()).length;
  expect(await conversation.next(target.name, stream)).toMatchObject({ text: "All tests pass.", stop: "finished" });
  const seen = (await target.calls()).slice(before);
  expect(seen).toMatchObject([
    {
      Rejection: "",
      Turns: [
        { Text: question },
        { Text: text, ToolCalls: calls.map(({ name }) => ({ Name: name })) },
        { Results: calls.map(({ name }) => ({ Text: resultOf(name) })) },
      ],
    },
  ]);
  return seen[0]?.Turns[1];
}

// A keep-alive takes ten seconds of silence, so all pairings wait for theirs together, beside the other tests.
test.concurrent("keep-alives pass while tool calls are held", async () => {
  const keepAlives: Record<string, string> = {
    "openai-chat": '"delta":{},"finish_reason":null',
    "openai-responses": "event: keepalive",
    anthropic: "event: ping",
  };
  const toolCalls = Array.from({ length: 8 }, () => ({ name: "run", arguments: "{}" }));
  const pairings = clients.flatMap((client) => protocols.map((protocol) => ({ client, protocol })));
  await Promise.all(
    pairings.map(async ({ client, protocol }) => {
      // Gemini sends a call in one piece, and the others in two.
      const pace = protocol === "gemini" ? 1.8e9 : 0.9e9;
      const target = await stage.target(protocol, { answer: { text: "On it.", toolCalls, pace } });
      const conversation = client.open(stage.gateway);
      const message = await conversation.next(target.name, true);
      expect(message).toMatchObject({ text: "On it.", calls: { length: 8 }, stop: "tools" });
      const { wire } = conversation.shown;
      expect(wire.slice(wire.indexOf("it."))).toContain(keepAlives[client.protocol]);
    }),
  );
});

describe.concurrent.each(clients)("$name", (client) => {
  const open = () => client.open(stage.gateway);
  const failureOf = (message: Promise<unknown>) =>
    message.then(
      () => "no error",
      (error: unknown) => error,
    );

  describe.each(protocols)("on %s", (protocol) => {
    test.each(forms)("thinks, speaks, calls two tools and takes their results, $form", async ({ stream }) => {
      const target = await stage.target(protocol, { answer: edit }, closing);
      const conversation = open();
      expect(await conversation.next(target.name, stream)).toEqual({ ...edited, thinking });
      expect(conversation.shown.text).toBe(stream ? text : "");
      const sentBack = await expectSecondTurn(conversation, target, stream);
      expect(sentBack?.ToolCalls?.map((call) => JSON.parse(call.Arguments))).toEqual(calls.map((call) => call.input));
      // Gemini takes thinking back only as signatures, and Chat has no place for another protocol's.
      if (protocol !== "gemini" && client.protocol !== "openai-chat") {
        expect(sentBack?.Thoughts).toMatchObject([{ Text: thinking }]);
      }
    });

    test.each(forms)("tells why the model stopped, $form", async ({ stream }) => {
      for (const [stop, code] of Object.entries(stops)) {
        const target = await stage.target(protocol, { answer: { text, stop: code } });
        expect(await open().next(target.name, stream)).toMatchObject({ text, stop });
      }
    });

    const nextMeans = rotate(means);
    const nextManner = rotate(manners);
    describe.each(protocols)("finished by %s", (fallback) => {
      const cases = Object.entries(places).map(([place, at]) => ({ place, at, by: nextMeans(), stream: true }));
      cases.push({ place: "a body that is not streamed", at: places.text, by: nextMeans(), stream: false });
      nextMeans(); // four cases and four means would otherwise always pair alike
      test.each(cases.map((c) => ({ ...c, manner: nextManner() })))(
        "after a break in $place",
        async ({ at, by, stream, manner }) => {
          const first = await stage.target(protocol, broken(at, by), closing);
          const second = await stage.target(fallback, { answer: { ...edit, manner } }, closing);
          const conversation = open();
          expect(await conversation.next(route(first, second), stream)).toEqual({ ...edited, thinking });
          expect(conversation.shown.text).toBe(stream ? text : "");
          expect([await first.calls(), await second.calls()]).toMatchObject([[{ Rejection: "" }], [{ Rejection: "" }]]);
          await expectSecondTurn(conversation, at === places.thinking ? second : first, stream);
        },
      );

      test("after a break in thinking that the next model does not share", async () => {
        const first = await stage.target(protocol, broken(places.thinking, means.cleanEnd));
        const second = await stage.target(fallback, { answer: { ...edit, thinking: "Something else." } }, closing);
        const conversation = open();
        const message = await conversation.next(route(first, second), true);
        expect(message).toMatchObject({
          ...edited,
          thinking: expect.stringMatching(/^The counter.*Something else\.$/),
        });
        await expectSecondTurn(conversation, second, true);
      });
    });

    test.each(forms)("throws the provider's status and words when nothing was sent, $form", async ({ stream }) => {
      const target = await stage.target(protocol, outage);
      const error = await failureOf(open().next(target.name, stream));
      expect(error).toBeInstanceOf(client.APIError);
      expect(error).toMatchObject({ status: 503, message: expect.stringContaining("No healthy upstream.") });
      expect(await target.calls()).toHaveLength(1);
    });

    test.each(Object.entries(places))("throws, and shows no tool call, when nothing can finish %s", async (_, at) => {
      const target = await stage.target(protocol, broken(at, means.errorEvent));
      const conversation = open();
      const error = await failureOf(conversation.next(target.name, true));
      expect(error).toBeInstanceOf(client.APIError);
      expect(error).toMatchObject({
        status: undefined,
        message: expect.stringMatching(/overloaded|server had an error/i),
      });
      expect(conversation.shown).toMatchObject({ calls: 0, text: text.slice(0, conversation.shown.text.length) });
    });
  });

  test.each(quirks)("reads a Chat stream with %s", async (_, body, means) => {
    const target = await stage.target("openai-chat", raw(body));
    expect(await open().next(target.name, true)).toMatchObject(means);
  });

  test.each(falseEnds)("gets a whole message after %s", async (_, body) => {
    const targets = [await stage.target("openai-chat", raw(body)), await stage.target("anthropic", { answer: edit })];
    expect(await open().next(route(...targets), true)).toMatchObject(edited);
  });

  test("reads a stream that keep-alives opened", async () => {
    const late = () => client.open(`${stage.provider}/late`);
    expect(await late().next("answers", true)).toMatchObject({ text: "At last.", stop: "finished" });
    const error = await failureOf(late().next("fails", true));
    expect(error).toBeInstanceOf(client.APIError);
    expect(error).toMatchObject({ message: expect.stringContaining("It timed out.") });
  });

  test("lists the routes as models", async () => {
    expect(await client.models(stage.gateway)).toEqual(["coding"]);
  });
});
