import { expect, test } from "vitest";
import { rowsMeant, type Node } from "./nodes";

const route = { name: "coding", targets: ["a/large", "b/small"], tools: true, images: true };
const large: Node = { kind: "model", route, target: "a/large" };
const small: Node = { kind: "model", route, target: "b/small" };
const focused = () => Promise.resolve(large);

test("a key means the focused row, and a button its own", async () => {
  expect(await rowsMeant([], focused)).toEqual([large]);
  expect(await rowsMeant([small], focused)).toEqual([small]);
});

test("a button whose row the editor has forgotten means no row", async () => {
  expect(await rowsMeant([undefined], focused)).toEqual([undefined]);
});
