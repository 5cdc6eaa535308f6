import { expect, test } from "vitest";
import { Disconnected, Session } from "./session";

/** A real process that runs `body` on the first request. */
function serve(body: string): Session {
  const script = `
    const send = (message) => {
      const text = JSON.stringify({ jsonrpc: "2.0", ...message });
      process.stdout.write("Content-Length: " + Buffer.byteLength(text) + "\\r\\n\\r\\n" + text);
    };
    let input = "";
    process.stdin.on("data", (data) => {
      input += data;
      if (!input.endsWith("}}")) return;
      const { id, params } = JSON.parse(input.slice(input.indexOf("{")));
      ${body}
    });`;
  return new Session(process.execPath, ["-e", script], () => undefined);
}

test("everything that a process wrote before it exited is delivered", async () => {
  const session = serve(`
    for (let i = 0; i < 500; i++) send({ method: "$/progress", params: { token: params.token, value: { text: "é" } } });
    send({ id, result: { text: "whole" } });
    process.stdin.destroy();`);
  let text = "";
  const result = await session.call(
    "chat/send",
    { request: {} },
    { onProgress: (value) => (text += value.text ?? "") },
  );
  expect([text, result.text]).toEqual(["é".repeat(500), "whole"]);
});

test("a call does not hang when the process dies, and its last words are the reason", async () => {
  const session = serve(`console.error("The disk is full."); process.exitCode = 1; process.stdin.destroy();`);
  await expect(session.call("status/get", {})).rejects.toBeInstanceOf(Disconnected);
  expect(await session.ended).toBe("The disk is full.");
  await expect(session.call("status/get", {})).rejects.toBeInstanceOf(Disconnected);
});

test("the daemon's own error keeps its code and data, and retiring waits for it", async () => {
  const session = serve(`send({ id, error: { code: -32803, message: "No credit.", data: { class: "quota" } } });`);
  const call = session.call("status/get", {});
  void session.retire();
  await expect(call).rejects.toMatchObject({ code: -32803, message: "No credit.", data: { class: "quota" } });
  await session.ended;
});

test("a program that prints something else is ended", async () => {
  const session = serve(`process.stdout.write("usage: other-program\\r\\n\\r\\n");`);
  await expect(session.call("status/get", {})).rejects.toBeInstanceOf(Disconnected);
  expect(await session.ended).toContain("does not speak Belay's protocol");
});

test("a program that is missing is named", async () => {
  const session = new Session("/no/such/belay", [], () => undefined);
  await expect(session.call("status/get", {})).rejects.toBeInstanceOf(Disconnected);
  expect(await session.ended).toContain("Could not run /no/such/belay");
});
