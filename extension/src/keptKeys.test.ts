import { expect, test, vi } from "vitest";
import { KeptKeys } from "./keptKeys";

test("keys are handed over with their origins; a damaged or newer one is kept, and not used", async () => {
  const stored = new Map([
    ["key/damaged", "{"],
    ["key/newer", '{"version":2,"key":"k","origin":"https://n.test"}'],
    ["key/unbound", '{"version":1,"key":"k","origin":""}'],
  ]);
  const warn = vi.fn();
  const keys = new KeptKeys(
    {
      keys: () => Promise.resolve([...stored.keys()]),
      get: (name) => Promise.resolve(stored.get(name)),
      store: (name, value) => Promise.resolve(void stored.set(name, value)),
      delete: (name) => Promise.resolve(void stored.delete(name)),
    },
    warn,
  );
  await keys.store("relay", "sk-dummy", "https://relay.test");
  await keys.store("gone", "sk-other", "https://gone.test");
  await keys.delete("gone");

  expect(await keys.read()).toEqual({ keys: { relay: "sk-dummy" }, keyOrigins: { relay: "https://relay.test" } });
  expect([stored.size, warn.mock.calls.length]).toEqual([4, 3]);
});
