import * as vscode from "vscode";
import type { Provider } from "../protocol.generated";
import type { Services } from "../services";
import { editorLayer, userValue, writeEntry } from "../settings";
import { label } from "../text/escape";
import { ask, separator } from "./input";
import { askKey, keyState } from "./keys";

interface Choice extends vscode.QuickPickItem {
  provider?: Provider;
}

const protocols = [
  { label: "OpenAI Chat Completions", description: "most relays and local servers", protocol: "openai-chat" },
  { label: "OpenAI Responses", protocol: "openai-responses" },
  { label: "Anthropic Messages", protocol: "anthropic" },
  { label: "Gemini", protocol: "gemini" },
];

/** Has the user pick providers and give each what it lacks. Resolves to undefined if they give up. */
export async function chooseProviders(services: Services, title: string): Promise<Provider[] | undefined> {
  const known = await services.daemon.call("providers/list", {});
  const choices = await pickMany(known, title);
  const ready: Provider[] = [];
  for (const { provider: chosen } of choices ?? []) {
    const provider = chosen?.baseUrl ? chosen : await describe(services, title, known, chosen);
    if (!provider) return undefined;
    // Even a server of one's own may have been given a key.
    const wantsKey = provider.key === "missing" || (!chosen && provider.key === "notNeeded");
    if (wantsKey && !(await askKey(services, provider, title))) return undefined;
    ready.push(provider);
  }
  return choices && ready;
}

function pickMany(providers: Provider[], title: string): Promise<readonly Choice[] | undefined> {
  const choice = (provider: Provider) => ({
    label: label(provider.title),
    description: label(keyState(provider)),
    provider,
  });
  const isYours = ({ configured, key }: Provider) => configured || (key !== "missing" && key !== "notNeeded");
  const picker = vscode.window.createQuickPick<Choice>();
  Object.assign(picker, { title, canSelectMany: true, ignoreFocusOut: true });
  picker.placeholder = "Choose your providers. With two, one can stand in for the other";
  picker.items = [
    separator("yours"),
    ...providers.filter(isYours).map(choice),
    separator("presets"),
    ...providers.filter((provider) => !isYours(provider)).map(choice),
    separator("custom"),
    { label: "Another provider…", description: "a relay or a server of your own, by its URL", alwaysShow: true },
  ];
  return new Promise<readonly Choice[] | undefined>((resolve) => {
    picker.onDidAccept(() => {
      // Enter with nothing ticked means the highlighted one.
      const chosen = picker.selectedItems.length > 0 ? picker.selectedItems : picker.activeItems;
      if (chosen.length > 0) resolve(chosen);
    });
    picker.onDidHide(() => resolve(undefined));
    picker.show();
  }).finally(() => {
    picker.dispose();
  });
}

/** Adds a provider to settings, or the URL that a preset such as Azure lacks. */
async function describe(services: Services, title: string, known: Provider[], preset?: Provider) {
  const name = preset?.name ?? (await askName(title, known));
  if (!name) return undefined;
  const options = { title, placeHolder: `Which API does ${name} speak?`, ignoreFocusOut: true };
  const speaks = preset ? { protocol: undefined } : await vscode.window.showQuickPick(protocols, options);
  if (!speaks) return undefined;
  const url = await ask({
    title,
    prompt: `The base URL of ${preset?.title ?? name}.`,
    placeholder: "https://relay.example/v1",
    accept: (baseUrl) =>
      baseUrl
        ? writeProvider(services, name, { ...(speaks.protocol && { protocol: speaks.protocol }), baseUrl })
        : "Enter a URL.",
  });
  if (!url) return undefined;
  return (await services.daemon.call("providers/list", {})).find((provider) => provider.name === name);
}

function askName(title: string, known: Provider[]): Promise<string | undefined> {
  return ask({
    title,
    prompt: "A short name for the provider. Its models are then called name/model.",
    placeholder: "relay",
    accept(name) {
      if (!/^[a-z0-9][\w-]*$/i.test(name)) return "Use letters, digits and hyphens.";
      return known.some((provider) => provider.name === name)
        ? `There is a provider called ${name} already.`
        : undefined;
    },
  });
}

function writeProvider(services: Services, name: string, fields: object): Promise<string | undefined> {
  return writeChecked(services, "providers", name, {
    ...userValue<Record<string, object>>("belay.providers")?.[name],
    ...fields,
  });
}

/** Writes to settings, and takes it back with the daemon's complaint if the daemon will not have it. */
export async function writeChecked(
  { daemon }: Services,
  setting: "routes" | "providers",
  name: string,
  value: unknown,
) {
  const before = userValue<Record<string, unknown>>(`belay.${setting}`)?.[name];
  await writeEntry(setting, name, value);
  const [problem] = (await daemon.call("settings/set", editorLayer())).problems;
  if (problem) await writeEntry(setting, name, before);
  return problem?.message;
}
