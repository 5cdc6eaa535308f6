import { readFileSync, rmSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { greeting, refuse } from "../rig/provider";
import { textOf, type Rig } from "../rig/rig";

export function noWindow(rig: Rig): void {
  const { provider, machine } = rig;

  async function closeWindow(): Promise<void> {
    await rig.window.page.close({ runBeforeUnload: true });
    await expect.poll(() => rig.connections()).toEqual([]);
  }

  async function setKey(): Promise<void> {
    await rig.window.answer("Paste your key", provider.key);
    await rig.window.notification("works, and is stored in the keychain").waitFor();
  }

  test("the next window tells of a key that was revoked, and shows trouble from 600 requests ago", async () => {
    await machine.startKeyring();
    await rig.window.command("Belay: Set Key");
    await rig.window.pick("relay");
    await setKey();
    await closeWindow();

    provider.script("medium", refuse(402, "Insufficient Balance"));
    await rig.send("relay/medium", { session: "long-ago" });
    const batch = () => Promise.all(Array.from({ length: 20 }, () => textOf(rig.send("coding"))));
    for (let sent = 0; sent < 600; sent += 20) await batch();
    provider.key = "sk-dummy-after-revoking-0123456789";
    expect((await rig.send("coding")).status).toBe(401);
    await rig.belay("stop");

    rig.window = await rig.open("project");
    await expect.poll(() => rig.window.status()).toBe("large: key rejected");
    await rig.window.press("rejected its key when it was last called", "Set Key");
    await setKey();
    await rig.window.command("Belay: Show Activity");
    await rig.window.activity.getByRole("button", { name: /^Failed relay\/medium.*\(long-ago\)/ }).waitFor();

    // The replaced key is not held against the next daemon.
    await rig.killDaemon();
    await expect.poll(() => rig.window.status()).toBe("Belay");
    expect((await rig.status()).targets.filter((target) => target.class === "auth")).toEqual([]);
  });

  test("a connected agent has the updated program, and outlives the extension", async () => {
    const settings = () => readFileSync(machine.path("home/.claude/settings.json"), "utf8");
    const { apiKeyHelper } = JSON.parse(settings()) as { apiKeyHelper: string };
    const program = /^['"]?([^'" ]+)/.exec(apiKeyHelper)?.[1] ?? "";
    onTestFinished(async () => {
      await machine.run(program, "stop", "--now");
    });
    await closeWindow();
    await rig.belay("stop");
    rmSync(rig.installed, { recursive: true });
    rmSync(machine.path("newer"), { recursive: true });

    const token = (await machine.run("sh", "-c", apiKeyHelper)).trim();
    expect(await textOf(rig.send("claude-opus-5-6", { token }))).toBe(greeting);
    expect(await machine.run(program, "--version")).toContain("999.0.0");
    await machine.run(program, "disconnect", "--yes");
    expect(settings()).not.toContain("apiKeyHelper");
  });
}
