import * as vscode from "vscode";
import { notify } from "../notify";
import type { KeyResult, Provider } from "../protocol.generated";
import type { Services } from "../services";
import { label } from "../text/escape";
import { ask } from "./input";

export function keyState({ key, keyHint = "", keyVariable = "the environment" }: Provider): string {
  return {
    missing: "",
    notNeeded: "needs no key",
    environment: `key ${keyHint} from ${keyVariable}`,
    keychain: `key ${keyHint} in the keychain`,
    editor: `key ${keyHint} in the editor's secret storage`,
  }[key];
}

/** Asks for a key until the provider takes one. Resolves to undefined if the user gives up. */
export async function askKey({ daemon, keys, log }: Services, provider: Provider, title: string) {
  const optional = provider.key === "notNeeded";
  let result: KeyResult | "none" = "none";
  const answer = await ask({
    title,
    prompt: `Paste your key for ${provider.title}${optional ? ", if it needs one" : ""}. It is sent only to ${provider.baseUrl}.`,
    placeholder: "API key",
    password: true,
    help: provider.keyPage ? { tooltip: "Get a Key", url: provider.keyPage } : undefined,
    async accept(key) {
      if (!key) return optional ? undefined : "Paste a key, or press Escape to stop.";
      result = await daemon.call("keys/set", { provider: provider.name, key, check: true });
      if (result.outcome === "rejected") return result.message ?? `${provider.title} rejected this key.`;
      if (result.outcome === "noKeychain") {
        await keys.store(provider.name, key, result.origin);
        await daemon.call("keys/provide", await keys.read());
      } else {
        // An older key in secret storage would take the keychain's place at the next start.
        keys.delete(provider.name).catch(log.caught);
      }
      return undefined;
    },
  });
  return answer === undefined ? undefined : (result as KeyResult | "none");
}

export async function setKey(services: Services, name?: string): Promise<void> {
  const providers = (await services.daemon.call("providers/list", {})).filter(({ baseUrl }) => baseUrl);
  const provider = providers.find((one) => one.name === name) ?? (await pickProvider(providers, "Belay: Set Key"));
  const result = provider && (await askKey(services, provider, `Belay: Set Key for ${provider.title}`));
  if (!result || result === "none") return;
  const place = result.outcome === "stored" ? "the keychain" : "the editor's secret storage";
  const stored = `The key for ${provider.title} ${result.verified ? "works, and is stored" : "is stored unchecked"} in ${place}.`;
  const now = (await services.daemon.call("providers/list", {})).find((one) => one.name === provider.name);
  if (now?.key === "environment") notify("Warning", `${stored} But the ${keyState(now)} wins over it while it is set.`);
  else notify("Information", result.verified ? stored : `${stored} ${result.message ?? ""}`);
}

export async function deleteKey({ daemon, keys }: Services): Promise<void> {
  const stored = (await daemon.call("providers/list", {})).filter(({ key }) => key === "keychain" || key === "editor");
  if (stored.length === 0) {
    notify("Information", "Belay has no stored key in use.");
    return;
  }
  const provider = await pickProvider(stored, "Belay: Delete Key");
  if (!provider) return;
  await Promise.all([keys.delete(provider.name), daemon.call("keys/delete", { provider: provider.name })]);
  notify("Information", `The key for ${provider.title} is deleted.`);
}

async function pickProvider(providers: Provider[], title: string): Promise<Provider | undefined> {
  const items = providers
    .toSorted((a, b) => Number(b.configured) - Number(a.configured))
    .map((provider) => ({ label: label(provider.title), description: label(keyState(provider)), provider }));
  return (await vscode.window.showQuickPick(items, { title, placeHolder: "Choose a provider" }))?.provider;
}
