import type { Memento, SecretStorage } from "vscode";
import type { HandedKeys } from "./protocol.generated";

const prefix = "key/";
const changePrefix = "keyChangedAt/";
const version = 1;

/**
 * Keys in the editor's secret storage, for machines that have no keychain. A window can go on seeing a secret
 * that another has replaced or deleted, so the time of each change is kept in the state that windows do share.
 */
export class KeptKeys {
  constructor(
    private readonly secrets: Pick<SecretStorage, "keys" | "get" | "store" | "delete">,
    private readonly shared: Memento,
    private readonly warn: (message: string) => void,
  ) {}

  async store(provider: string, key: string, origin: string): Promise<void> {
    const storedAt = Date.now();
    await this.secrets.store(prefix + provider, JSON.stringify({ version, key, origin, storedAt }));
    await this.shared.update(changePrefix + provider, storedAt);
  }

  async delete(provider: string): Promise<void> {
    await this.shared.update(changePrefix + provider, Date.now() + 1);
    await this.secrets.delete(prefix + provider);
  }

  /** The providers whose keys were ever changed from the editor, wherever those went. */
  names(): string[] {
    return this.shared.keys().flatMap((name) => (name.startsWith(changePrefix) ? name.slice(changePrefix.length) : []));
  }

  async read(): Promise<Required<HandedKeys>> {
    const kept: Required<HandedKeys> = { keys: {}, keyOrigins: {} };
    for (const name of (await this.secrets.keys()).filter((name) => name.startsWith(prefix))) {
      const provider = name.slice(prefix.length);
      const entry = parse(await this.secrets.get(name));
      if (!entry) {
        this.warn(`The stored key of ${provider} is damaged, or from a newer Belay. It is kept, but not used.`);
      } else if (entry.storedAt >= this.shared.get(changePrefix + provider, 0)) {
        kept.keys[provider] = entry.key;
        kept.keyOrigins[provider] = entry.origin;
      }
    }
    return kept;
  }
}

function parse(text = ""): { key: string; origin: string; storedAt: number } | undefined {
  try {
    const { key, origin, ...entry } = JSON.parse(text) as Record<string, unknown>;
    const sound = entry.version === version && typeof key === "string" && typeof origin === "string" && origin;
    return sound ? { key, origin, storedAt: Number(entry.storedAt ?? 0) } : undefined;
  } catch {
    return undefined;
  }
}
