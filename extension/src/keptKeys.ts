import type { SecretStorage } from "vscode";
import type { HandedKeys } from "./protocol.generated";

const prefix = "key/";
const version = 1;

/** Keys in the editor's secret storage, for machines that have no keychain. */
export class KeptKeys {
  constructor(
    private readonly secrets: Pick<SecretStorage, "keys" | "get" | "store" | "delete">,
    private readonly warn: (message: string) => void,
  ) {}

  async store(provider: string, key: string, origin: string): Promise<void> {
    await this.secrets.store(prefix + provider, JSON.stringify({ version, key, origin }));
  }

  async delete(provider: string): Promise<void> {
    await this.secrets.delete(prefix + provider);
  }

  async read(): Promise<Required<HandedKeys>> {
    const kept: Required<HandedKeys> = { keys: {}, keyOrigins: {} };
    for (const name of (await this.secrets.keys()).filter((name) => name.startsWith(prefix))) {
      const provider = name.slice(prefix.length);
      const entry = parse(await this.secrets.get(name));
      if (entry) [kept.keys[provider], kept.keyOrigins[provider]] = [entry.key, entry.origin];
      else this.warn(`The stored key of ${provider} is damaged, or from a newer Belay. It is kept, but not used.`);
    }
    return kept;
  }
}

function parse(text = ""): { key: string; origin: string } | undefined {
  try {
    const { key, origin, ...entry } = JSON.parse(text) as Record<string, unknown>;
    const sound = entry.version === version && typeof key === "string" && typeof origin === "string" && origin;
    return sound ? { key, origin } : undefined;
  } catch {
    return undefined;
  }
}
