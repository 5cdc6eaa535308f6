import type { Provider } from "../protocol.generated";

export const places = { keychain: "the keychain", editor: "the editor's secret storage" };

/** Empty for a provider that lacks its key. */
export function keyState({ key, keyHint = "", keyVariable = "the environment" }: Provider): string {
  const states: Record<string, string> = {
    missing: "",
    notNeeded: "needs no key",
    environment: `key ${keyHint} from ${keyVariable}`,
    keychain: `key ${keyHint} in ${places.keychain}`,
    editor: `key ${keyHint} in ${places.editor}`,
    command: "key from a command",
    awsProfile: "signed by an AWS profile",
    login: "uses Codex's own login",
  };
  return states[key] ?? key;
}
