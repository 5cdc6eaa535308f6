import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";

export default defineConfig({
  root: fileURLToPath(new URL(".", import.meta.url)),
  cacheDir: "../../node_modules/.vite",
  test: {
    include: ["editor.e2e.ts"],
    reporters: ["verbose"],
    // Each scenario leaves the editor as the next one expects it, so the first failure is the one to read.
    bail: 1,
    testTimeout: 300_000,
    hookTimeout: 900_000,
    expect: { poll: { timeout: 90_000, interval: 100 } },
  },
});
