import { expect, test, vi } from "vitest";
import { buildDaemon, hostTarget } from "../../scripts/project.mjs";
import { freePort, onPath, patience } from "../rig/machine";
import { answer, greeting, heldAnswer } from "../rig/provider";
import { textOf, type Rig } from "../rig/rig";

export function robustness(rig: Rig): void {
  const { provider, machine } = rig;

  test("a killed daemon is restarted, the views recover, and an extension's request is sent again", async () => {
    const { window } = rig;
    await window.command("View: Close All Editors");
    await window.command("Belay: Show Activity");
    provider.script("large", () => undefined, answer());
    const outcome = await rig.askAsExtension("coding");
    await window.activity.getByRole("button", { name: /^Running coding/ }).waitFor();

    await rig.killDaemon();
    expect((await outcome()).pieces.join("")).toBe(greeting);
    await window.activity.getByRole("button", { name: /^Interrupted coding/ }).waitFor();
    expect(await textOf(rig.send("relay/medium"))).toBe(greeting);
    await window.activity.getByRole("button", { name: /^Answered relay\/medium/ }).waitFor();
    await expect.poll(() => window.status()).toBe("Belay");
  });

  test("a mistake in settings shows as a message that opens the setting, and the last good ones stay", async () => {
    const { window } = rig;
    await rig.typeSettings({ "belay.retry.maxDeley": "10s" });
    await window.notification(/did you mean/i).waitFor();
    await expect.poll(() => window.status()).toBe("Belay: check settings");
    await window.photograph("mistake");
    await window.press(/did you mean/i, "Open Settings");
    await window.page.locator(".editor-instance .view-line", { hasText: "belay.retry.maxDeley" }).waitFor();
    const line =
      JSON.stringify(rig.settings, null, 2)
        .split("\n")
        .findIndex((text) => text.includes("maxDeley")) + 1;
    await window.page.locator('[id="status.editor.selection"]', { hasText: `Ln ${line},` }).waitFor();
    expect(await textOf(rig.send("coding"))).toBe(greeting);

    await rig.typeSettings({ "belay.retry.maxDeley": undefined });
    await expect.poll(() => window.status()).toBe("Belay");
    await window.command("View: Close All Editors");
  });

  test("the editor's own proxy reaches the daemon", async () => {
    await rig.typeSettings({ "http.proxy": provider.url.replace("/v1", ""), "http.noProxy": ["intranet.test"] });
    await expect.poll(() => rig.editorLayer).toContain("intranet.test");
    await rig.typeSettings({ "http.proxy": undefined, "http.noProxy": undefined });
    await expect.poll(() => rig.editorLayer).not.toContain("intranet.test");
  });

  test("the team's figures show in the Activity view", async () => {
    const port = String(await freePort());
    const redis = machine.start(onPath("redis-server", "valkey-server"), [
      "--bind",
      "127.0.0.1",
      "--port",
      port,
      "--save",
      "",
    ]);
    await rig.configure({ "belay.team.redisUrl": `redis://127.0.0.1:${port}` });
    const team = rig.window.activity.getByRole("region", { name: "Team today" });
    await team.getByText("Sharing", { exact: true }).waitFor();
    expect(await textOf(rig.send("coding"))).toBe(greeting);
    await expect.poll(() => team.innerText()).toMatch(/relay\s+1\s+0\s+1\s+\$0\.0645$/);
    await rig.window.photograph("team");
    await rig.configure({ "belay.team.redisUrl": undefined });
    await team.waitFor({ state: "hidden" });
    await machine.stop(redis);
  });

  test("with no keychain, a key stays in secret storage and is handed to each new daemon", async () => {
    const { window } = rig;
    await machine.stop(rig.keyring);
    provider.key = "sk-dummy-secret-storage-0123456789";
    await window.command("Belay: Set Key");
    await window.pick("relay");
    await window.answer("Paste your key", provider.key);
    await window.notification("stored in the editor's secret storage").waitFor();
    expect(await textOf(rig.send("coding"))).toBe(greeting);

    await window.command("Belay: Connect an Agent");
    await window.row("Codex").click();
    await window.agree("may be missing while the editor is closed", "Cancel");

    // A second window sees this key, and must not bring it back once it is replaced.
    const other = await rig.open("project");
    await window.page.bringToFront();
    provider.key = "sk-dummy-replacement-0123456789";
    await window.command("Belay: Set Key");
    await window.pick("relay");
    await window.answer("Paste your key", provider.key);
    await expect.poll(() => textOf(rig.send("coding"))).toBe(greeting);
    const { pid } = (await rig.status()).server;
    await other.command("Belay: Restart Daemon");
    await expect.poll(async () => (await rig.status().catch(() => undefined))?.server.pid ?? pid).not.toBe(pid);
    // The page shows that this window has joined the new daemon, so it is asked for until it comes.
    await vi.waitFor(async () => {
      await other.command("Belay: Show Status");
      await other.preview.getByText("has been running").waitFor({ timeout: 20_000 });
    }, patience);
    await expect.poll(() => textOf(rig.send("coding"))).toBe(greeting);
    await other.page.close({ runBeforeUnload: true });

    await rig.killDaemon();
    await expect.poll(() => textOf(rig.send("coding"))).toBe(greeting);
    await expect(machine.run("grep", "-r", provider.key, machine.env.BELAY_HOME)).rejects.toMatchObject({ code: 1 });
  });

  test("after Restart Daemon one stream finishes, and another can still be cancelled", async () => {
    const { window } = rig;
    const held = heldAnswer();
    provider.script("large", held.act, heldAnswer().act);
    const { pid } = (await rig.status()).server;
    const kept = await rig.send("coding", { session: "id-1111", folder: "api" });
    const unwanted = await rig.send("coding", { session: "id-2222", folder: "web" });
    await window.command("Belay: Restart Daemon");
    await expect.poll(async () => (await rig.status().catch(() => undefined))?.server.pid ?? pid).not.toBe(pid);
    await window.command("Belay: Cancel Request");
    await window.row("Claude Code in web (2222)").click();
    await expect(textOf(unwanted)).rejects.toThrow();
    await window.activity.getByRole("button", { name: /^Cancelled coding.*Claude Code in web/ }).waitFor();
    await window.activity.getByRole("button", { name: /^Running coding.*Claude Code in api/ }).waitFor();
    held.release();
    expect(await textOf(kept)).toBe(greeting);
  });

  test("a busy port that was set in the editor is blamed on that setting", async () => {
    await rig.configure({ "belay.gateway.listen": new URL(provider.url).host });
    await rig.window.notification("belay.gateway.listen in the editor's settings").waitFor();
    await rig.configure({ "belay.gateway.listen": undefined });
    await expect.poll(() => rig.window.status()).toBe("Belay");
  });

  test("a program that will not start is reported", async () => {
    await rig.configure({ "belay.path": machine.path("missing") });
    await expect.poll(() => rig.window.status()).toBe("Belay stopped");
    await rig.window.notification("belay.path must be the full path of a program").waitFor();
    await rig.window.photograph("stopped");
    await rig.configure({ "belay.path": "" });
    await expect.poll(() => rig.window.status()).toBe("Belay");
  });

  test("a newer program replaces the daemon without cutting a stream", async () => {
    await rig.belay("connect", "claude", "--yes");
    const newer = await buildDaemon(machine.path("newer"), hostTarget(), "999.0.0");
    const held = heldAnswer();
    provider.script("large", held.act, held.act, answer());
    const outcome = await rig.askAsExtension("coding");
    await expect.poll(() => provider.calls.length).toBe(1);
    const response = await rig.send("coding");

    await rig.configure({ "belay.path": newer });
    await expect.poll(async () => (await rig.status()).server.version).toBe("999.0.0");
    await expect.poll(() => textOf(rig.send("coding"))).toBe(greeting);
    held.release();
    expect(await textOf(response)).toBe(greeting);
    expect((await outcome()).pieces.join("")).toBe(greeting);
    expect((await outcome()).error).toBeUndefined();
    // Only the request of the daemon that was killed is left without an end.
    await expect
      .poll(() => rig.window.activity.getByRole("button", { name: /^(Running|Interrupted)/ }).count())
      .toBe(1);
  });

  test("Delete Key removes a key from secret storage for good", async () => {
    await rig.window.command("Belay: Delete Key");
    await rig.window.row("in the editor's secret storage").click();
    await rig.window.notification("is deleted").waitFor();
    await rig.killDaemon();
    await expect.poll(async () => (await rig.send("coding")).status).toBe(401);
    await expect.poll(() => rig.window.status()).toBe("large: key rejected");
  });
}
