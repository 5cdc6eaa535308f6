import { expect, test } from "vitest";
import cases from "../../../daemon/internal/display/testdata/words.json";
import { commandWords, line, notice } from "./escape";
import { locate } from "./locate";
import { doctorPage } from "./doctorPage";
import { cause, cost, count, countdown, dollars, duration, moment } from "./words";

const noon = new Date(2026, 11, 1, 12).getTime();

test.each([
  ["durations", duration],
  ["countdowns", countdown],
  ["momentsAfterNoon", (ms: number) => moment(noon + ms, noon)],
  ["dollars", dollars],
  ["counts", count],
] as const)("%s read as on the command line", (kind, word) => {
  expect(Object.keys(cases[kind]).map((figure) => word(Number(figure)))).toEqual(Object.values(cases[kind]));
});

test("costs and classes read as on the command line", () => {
  for (const [words, tallies] of Object.entries(cases.costs))
    for (const tally of tallies) expect(cost(tally)).toBe(words);
  for (const [name, { label }] of Object.entries(cases.classes)) expect(cause(name)).toBe(label);
});

test("a class that this version does not know still has a word", () => expect(cause("constructor")).toBe("Failed"));

test("a line has no controls, and is not cut inside a character", () => {
  expect(line("a\r\n\u001b[2J\u202eb")).toBe("a [2J b");
  expect(line("😀😀😀", 4)).toBe("😀…");
});

test("a notification cannot hold a link", () => {
  expect(notice("[Pay](command:x) [b]\u0000(command:y)")).not.toContain("](");
});

test("a doctor's run that was cancelled does not read as a clean one", () => {
  const checks = [{ target: "a/first", name: "dns", status: "ok", detail: "", fix: "" } as const];
  expect(doctorPage(checks, false)).toMatch(/^# Belay Doctor\n\n\*\*Stopped early/);
  expect(doctorPage(checks, true)).not.toContain("Stopped");
});

test("a typed command is split at spaces outside quotes", () => {
  const words = commandWords(String.raw`"C:\Program Files\op.exe"  read --account='my team' it's`);
  expect(words).toEqual([String.raw`C:\Program Files\op.exe`, "read", "--account=my team", "it's"]);
});

test("a page keeps a provider's text in its cell, and a fix's address clickable", () => {
  const [detail, fix] = ["a | b\n![x](https://x.test) <b>", "See https://status.a.test/now. Then wait."];
  const page = doctorPage([{ target: "a/first", name: "call", status: "fail", detail, fix }], true);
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
