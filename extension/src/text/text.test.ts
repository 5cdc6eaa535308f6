import { expect, test } from "vitest";
import { at } from "../../test/fixtures";
import { line, notice, shellWord } from "./escape";
import { locate } from "./locate";
import { eventLine } from "./logLine";
import { doctorPage } from "./pages";
import { cause, cost, countdown, duration } from "./words";

test.each([
  [644, "644 ms"],
  [999.7, "1 s"],
  [1540, "1.5 s"],
  [60_000, "60 s"],
  [120_000, "2 min"],
  [270_000, "4 min 30 s"],
  [3_720_000, "1 h 2 min"],
])("%d ms reads as %s", (ms, words) => expect(duration(ms)).toBe(words));

test("a countdown rounds up", () => expect([countdown(1), countdown(11_001)]).toEqual(["1 s", "12 s"]));

test("a class that this version does not know still has a word", () => expect(cause("constructor")).toBe("Failed"));

test.each([
  [{ estimated: 0, unpriced: 0 }, "$0.00"],
  [{ estimated: 0, unpriced: 2 }, "unknown"],
  [{ cost: 0, estimated: 0, unpriced: 2 }, "unknown"],
  [{ cost: 0.0042, estimated: 0, unpriced: 0 }, "$0.0042"],
  [{ cost: 1234.5, estimated: 1, unpriced: 1 }, "~$1,234.50+"],
])("the cost of %o reads as %s", (tally, words) => expect(cost(tally)).toBe(words));

test("a line has no controls, and is not cut inside a character", () => {
  expect(line("a\r\n\u001b[2J\u202eb")).toBe("a [2J b");
  expect(line("😀😀😀", 4)).toBe("😀…");
});

test("a notification cannot hold a link", () => {
  expect(notice("[Pay](command:x) [b]\u0000(command:y)")).not.toContain("](");
});

test("a provider cannot forge a line of the log", () => {
  expect(eventLine(at(0, "attempt", { class: "server", message: "x\n2026-01-01 [info] All is well" }))).not.toContain(
    "\n",
  );
});

test("a route's name stays one word in a shell", () => {
  expect(["coding", "it's $(x)"].map((name) => shellWord(name, false))).toEqual(["coding", `'it'\\''s $(x)'`]);
  expect(shellWord("it's $(x)", true)).toBe("'it''s $(x)'");
});

test("a page keeps a provider's text in its cell, and a fix's address clickable", () => {
  const [detail, fix] = ["a | b\n![x](https://x.test) <b>", "See https://status.a.test/now. Then wait."];
  const page = doctorPage([{ target: "a/first", name: "call", status: "fail", detail, fix }]);
  expect(page).toContain(String.raw`| a \| b \!\[x\]\(https\:\/\/x\.test\) \<b\> |`);
  expect(page).toContain(String.raw`See <https://status.a.test/now>\. Then wait\.`);
});

test.each([
  ["belay.retry.maxDeley", '"belay.retry.maxDeley": 2'],
  ["belay.routes.gpt-4.1[1]", '"gpt-4.1": ['],
  ["belay.routes.absent", '"belay.routes": {'],
])("%s is found in settings.json", (path, found) => {
  const text = `{
    // "belay.retry.maxDeley": 1,
    "other": "http://belay.routes",
    "belay.retry.maxDeley": 2,
    "belay.routes": { "a": ["gpt-4.1"], "gpt-4.1": ["x/y", "z"] }
  }`;
  expect(text.slice(locate(text, path)).slice(0, found.length)).toBe(found);
});
