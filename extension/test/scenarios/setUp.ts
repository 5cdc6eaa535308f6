import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { patience } from "../rig/machine";
import type { Rig } from "../rig/rig";

const models = [{ id: "claude-tiny", context_length: 32_768 }, { id: "plain" }];

export function setUp(rig: Rig): void {
  const { machine } = rig;
  const held: ServerResponse[] = [];
  const keys: (string | undefined)[] = [];
  let tunnels = 0;
  /** Lists models, and keeps a slow key waiting. As the proxy, it also counts calls to vendors, and lets none out. */
  const server = createServer(({ headers: { authorization } }, response) => {
    keys.push(authorization);
    if (authorization?.includes("slow")) held.push(response);
    else response.setHeader("content-type", "application/json").end(JSON.stringify({ data: models }));
  }).on("connect", (_, socket) => {
    tunnels++;
    socket.destroy();
  });
  const origin = () => `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const saved = (section: string) => rig.settings[`belay.${section}`] as Record<string, unknown>;
  let before: Record<string, unknown>;

  beforeAll(async () => {
    await once(server.listen(0, "127.0.0.1"), "listening");
    before = { "belay.routes": saved("routes"), "belay.providers": saved("providers") };
    await rig.configure({ "belay.network.proxy": origin() });
    await vi.waitUntil(() => rig.editorLayer.includes(origin()), patience);
  });

  afterAll(async () => {
    await rig.configure({ ...before, "belay.network.proxy": undefined });
    await vi.waitUntil(async () => (await rig.status()).routes.length === 1, patience);
    server.close().closeAllConnections();
  });

  async function begin(...providers: string[]): Promise<void> {
    await rig.window.command("Belay: Set Up");
    await rig.window.row("Anthropic").waitFor();
    for (const provider of providers) await rig.window.pick(provider);
    await rig.window.picker.getByRole("button", { name: "OK" }).click();
  }

  async function describeOwn(): Promise<void> {
    await begin("Another provider");
    await rig.window.answer("A short name for the provider", "own");
    await rig.window.row("OpenAI Chat Completions").click();
    await rig.window.answer("The base URL of own", `${origin()}/v1`);
  }

  test("Escape while a key is being checked leaves neither key nor provider", async () => {
    const { window } = rig;
    await describeOwn();
    await window.answer("Paste your key", "sk-dummy-slow-0123456789");
    await expect.poll(() => held.length).toBe(1);
    await window.page.keyboard.press("Escape");
    await expect.poll(() => held[0]?.destroyed).toBe(true);
    expect(rig.settings).toMatchObject(before);
    expect([saved("providers").own, await machine.run("secret-tool", "search", "username", "own")]).toEqual([
      undefined,
      "",
    ]);
  });

  test("a key comes from a command, the agent's own model goes first, and an unlisted model is no ready route", async () => {
    const { window } = rig;
    machine.install(
      "vault",
      '[ "$1" = "my key" ] && echo sk-dummy-from-vault || { echo "No such item." >&2; exit 1; }',
    );
    await describeOwn();
    await window.picker.getByRole("button", { name: "Get the Key from a Command" }).click();
    await window.answer("A command that prints your key", "vault other");
    await window.picker.getByText("No such item.").waitFor();
    await window.photograph("set-up-command");
    await window.answer("No such item.", 'vault "my key"');
    await window.row(/own\/claude-tiny.*32,768 tokens/).click();
    await window.row("Done").waitFor();
    await window.pick("own/missing");
    await window.row("Done").click();
    await window.answer("Name the route", "sec\u200bond");
    await window.picker.getByText("invisible characters").waitFor();
    expect(saved("providers").own).toBeUndefined();
    await window.answer("invisible characters", "second");
    await window.notification(/The route second is saved, but may not work.*own does not list missing/).waitFor();

    expect(keys.at(-1)).toBe("Bearer sk-dummy-from-vault");
    expect(saved("providers").own).toMatchObject({ apiKeyCommand: ["vault", "my key"] });
    expect(saved("routes")["claude-*"]).toEqual(["own/*", "own/claude-tiny", "own/missing"]);
  });

  test("Connect Cline hands over the window that the provider's own list gave", async () => {
    const { window } = rig;
    await window.command("Belay: Connect Cline");
    await window.row("second").click();
    await window.row(/Context Window Size\s*32768(?! \()/).waitFor();
    await window.page.keyboard.press("Escape");
  });

  test("a plan, Vertex and Bedrock each ask what they need, and replace a route with its agents' routes", async () => {
    const { window } = rig;
    machine.install("gcloud", "echo ya29.dummy-token-0123456789");
    machine.install("aws", `echo '{"Version": 1, "AccessKeyId": "AKIADUMMY", "SecretAccessKey": "dummy-secret"}'`);
    await begin("Amazon Bedrock", "Google Vertex AI", "ChatGPT plan");
    await window.answer("The AWS region", "Frankfurt am Main");
    await window.answer("must be a region's id", "eu-central-1");
    await window.answer("The AWS profile", "dev");
    await window.answer("Your Google Cloud project", "acme");
    await window.answer("The region to call", "europe-west1");
    await window.row("Use My ChatGPT Plan").click();
    await window.picker.getByPlaceholder("Choose the model").waitFor();
    for (const target of ["chatgpt-plan/gpt-", "vertex/claude-", "bedrock/anthropic."]) {
      await window.picker.locator(".quick-input-box input").fill(target);
      await window.picker
        .locator(".monaco-list-row", { hasText: target, hasNotText: /Use as typed|Done/ })
        .first()
        .click();
      await window.row(new RegExp(`Done.*${target}`)).waitFor();
    }
    await window.row("Done").click();
    await window.answer("Name the route", "second");
    await window.notification("The route second is ready").waitFor();

    const [vertex, bedrock] = [
      { project: "acme", region: "europe-west1" },
      { region: "eu-central-1", awsProfile: "dev" },
    ];
    expect(saved("providers")).toMatchObject({ vertex, bedrock });
    const { second, "claude-*": claude, "gpt-*": gpt } = saved("routes") as Record<string, string[]>;
    expect([claude, gpt]).toEqual([
      ["vertex/*", "bedrock/*", ...(second ?? [])],
      ["chatgpt-plan/*", ...(second ?? [])],
    ]);

    // Change Provider starts from the present values, so that Enter changes nothing.
    await window.command("Belay: Edit Routes");
    await window.routeRow(/^chatgpt-plan uses Codex's own login/).waitFor();
    await window.photograph("accounts");
    await window.routeRow(/^vertex /).click({ position: { x: 60, y: 10 } });
    await window.page.keyboard.press("F2");
    for (const [prompt, value] of [
      ["Your Google Cloud project", "acme"],
      ["The region to call", "europe-west1"],
    ] as const) {
      await window.picker.getByText(prompt).waitFor();
      expect(await window.picker.locator(".quick-input-box input").inputValue()).toBe(value);
      await window.page.keyboard.press("Enter");
    }
    await window.picker.waitFor({ state: "hidden" });
    await window.command("View: Toggle Primary Side Bar Visibility");
    expect(tunnels).toBe(0);
  });
}
