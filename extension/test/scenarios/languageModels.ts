import { expect, test } from "vitest";
import { answer, heldAnswer, refuse } from "../rig/provider";
import type { Rig } from "../rig/rig";

export function languageModels(rig: Rig): void {
  const { provider } = rig;
  const ask = async () => (await rig.askAsExtension("coding"))();

  test("a second extension gets whole text and one whole tool call across two cuts", async () => {
    const text = "I will read the file first, and then I will mend whatever is wrong in it.";
    provider.script(
      "large",
      answer({ text: text.slice(0, 50), cut: true }),
      answer({ text, toolArguments: '{"path": "ma', cut: true }),
      answer({ text, toolArguments: '{"path": "main.go"}' }),
    );
    const outcome = await ask();

    expect(outcome.error).toBeUndefined();
    expect(outcome.models).toEqual([{ id: "coding", maxInputTokens: 192_000 }]);
    expect(outcome.tokens).toBeGreaterThan(5);
    expect(outcome.pieces.length).toBeGreaterThan(1);
    expect(outcome.pieces.join("")).toBe(text);
    expect(outcome.toolCalls).toMatchObject([{ name: "read_file", input: { path: "main.go" } }]);
    expect(provider.calls).toHaveLength(3);
    expect(provider.calls[0]).toMatchObject({
      messages: [
        { role: "system", content: "You are a careful engineer." },
        {
          role: "user",
          content: [
            { text: "Mend this." },
            { image_url: { url: expect.stringMatching(/^data:image\/png;base64,iVBOR/) as unknown } },
          ],
        },
      ],
      tools: [{ function: { name: "read_file" } }],
    });
  });

  test("a final error reaches it with the provider's words and a code", async () => {
    for (const model of ["large", "small"]) provider.script(model, refuse(402, "Insufficient Balance"));
    const { error } = await ask();
    expect(error?.code).toBe("Blocked");
    expect(error?.message).toContain("Insufficient Balance");
  });

  test("Cancel Request ends its request", async () => {
    provider.script("large", heldAnswer().act);
    const outcome = await rig.askAsExtension("coding");
    await expect.poll(() => provider.calls.length).toBe(1);
    await rig.window.command("Belay: Cancel Request");
    expect((await outcome()).error?.message).toMatch(/cancel/i);
    expect((await rig.status()).requests).toEqual([]);
  });

  test("the switch takes the models away, and gives them back", async () => {
    await rig.configure({ "belay.languageModels.enabled": false });
    await expect.poll(async () => (await ask()).models).toEqual([]);
    await rig.configure({ "belay.languageModels.enabled": undefined });
    await expect.poll(async () => (await ask()).models).toHaveLength(1);
  });
}
