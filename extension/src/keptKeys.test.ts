import { afterEach, beforeEach, expect, test, vi } from "vitest";
import type { Memento } from "vscode";
import { KeptKeys } from "./keptKeys";

beforeEach(() => vi.useFakeTimers());
afterEach(() => vi.useRealTimers());

const released = '{"version":1,"key":"sk-old","origin":"https://relay.test"}';

function window(stored: Map<string, string>, state = new Map<string, unknown>(), warn = vi.fn()) {
  const shared = {
    keys: () => [...state.keys()],
    get: (name: string, otherwise?: unknown) => state.get(name) ?? otherwise,
    update: (name: string, value: unknown) => Promise.resolve(void state.set(name, value)),
  };
  const secrets = {
    keys: () => Promise.resolve([...stored.keys()]),
    get: (name: string) => Promise.resolve(stored.get(name)),
    store: (name: string, value: string) => Promise.resolve(void stored.set(name, value)),
    delete: (name: string) => Promise.resolve(void stored.delete(name)),
  };
  return new KeptKeys(secrets, shared as Memento, warn);
}

test("keys are handed over with their origins; a damaged or newer one is kept, and not used", async () => {
  const stored = new Map([
    ["key/damaged", "{"],
    ["key/newer", '{"version":2,"key":"k","origin":"https://n.test"}'],
    ["key/unbound", '{"version":1,"key":"k","origin":""}'],
  ]);
  const warn = vi.fn();
  const keys = window(stored, new Map(), warn);
  await keys.store("relay", "sk-dummy", "https://relay.test");
  await keys.store("gone", "sk-other", "https://gone.test");
  await keys.delete("gone");

  expect(await keys.read()).toEqual({ keys: { relay: "sk-dummy" }, keyOrigins: { relay: "https://relay.test" } });
  expect([stored.size, warn.mock.calls.length, keys.names()]).toEqual([4, 3, ["relay", "gone"]]);
});

test.each(["replaced", "deleted"])("a window that still sees a %s key does not hand it over", async (change) => {
  const state = new Map<string, unknown>();
  const first = window(new Map([["key/relay", released]]), state);
  const second = window(new Map([["key/relay", released]]), state);
  expect((await second.read()).keys).toEqual({ relay: "sk-old" });

  await (change === "deleted" ? first.delete("relay") : first.store("relay", "sk-new", "https://relay.test"));
  expect((await second.read()).keys).toEqual({});
  expect((await first.read()).keys).toEqual(change === "deleted" ? {} : { relay: "sk-new" });
});
