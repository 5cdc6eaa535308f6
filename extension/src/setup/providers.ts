import * as vscode from "vscode";
import type { Daemon } from "../daemon/daemon";
import type { Provider } from "../protocol.generated";
import { label } from "../text/escape";
import { providerOf } from "../text/words";
import { draftOf, type Draft } from "./account";
import { ask, separator, show, type Frame } from "./input";
import { keyState } from "./keyState";

interface Choice extends vscode.QuickPickItem {
  provider?: Provider;
}

/** Whether the user has configured a provider, or has a key for it. */
function isYours({ configured, keyHint }: Provider): boolean {
  return configured || Boolean(keyHint);
}

/** Also those that are only named on a route, such as a local server, a plan, or a preset whose key is gone. */
export async function yourProviders(daemon: Daemon): Promise<Provider[]> {
  const [providers, routes] = await Promise.all([daemon.call("providers/list", {}), daemon.call("routes/list", {})]);
  const routed = new Set(routes.flatMap(({ targets }) => targets.map(providerOf)));
  return providers.filter((provider) => isYours(provider) || routed.has(provider.name));
}

/** Those that were chosen before are ticked, and keep their answers. */
export async function chooseProviders(frame: Frame, providers: Provider[], before: Draft[]): Promise<Draft[]> {
  const choice = (provider: Provider) => ({
    label: label(provider.title),
    description: label(keyState(provider)),
    provider,
  });
  const earlier = ({ provider }: Choice) => before.find(({ known }) => known === provider);
  const yours = providers.filter(isYours).map(choice);
  const presets = providers.filter((provider) => !isYours(provider)).map(choice);
  const own = { label: "Another provider…", description: "a relay or a server of your own", alwaysShow: true };
  const picker = vscode.window.createQuickPick<Choice>();
  picker.canSelectMany = true;
  picker.placeholder = "Choose your providers. With two, one can stand in for the other";
  picker.items = [separator("yours"), ...yours, separator("presets"), ...presets, separator("custom"), own];
  picker.selectedItems = [...yours, ...presets, own].filter(earlier);
  const chosen = await show<readonly Choice[]>(picker, frame, (settle) =>
    picker.onDidAccept(() => {
      // Enter with nothing ticked means the highlighted one.
      const items = picker.selectedItems.length > 0 ? picker.selectedItems : picker.activeItems;
      if (items.length > 0) settle(items);
    }),
  );
  return chosen.map((item) => earlier(item) ?? draftOf(item.provider));
}

export async function askProviderName(frame: Frame, draft: Draft, providers: Provider[]): Promise<void> {
  draft.name = await ask(frame, {
    prompt: "A short name for the provider. Its models are then called name/model.",
    placeholder: "relay",
    value: draft.name,
    accept(name) {
      if (!/^[a-z0-9][\w-]*$/i.test(name)) return "Use letters, digits and hyphens.";
      const taken = providers.some((provider) => provider.name === name);
      return taken ? `There is a provider called ${name} already.` : undefined;
    },
  });
}
