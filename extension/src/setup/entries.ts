// Routes and providers are changed where they were written: in the editor's settings, or in config.json.
import type { CancellationToken } from "vscode";
import type { Daemon } from "../daemon/daemon";
import type { Trial } from "../protocol.generated";
import { editorLayer, userValue, writeSetting } from "../settings";

export type Section = "routes" | "providers";
export type Fields = Record<string, unknown>;

function entries(section: Section): Fields {
  return userValue<Fields>(`belay.${section}`) ?? {};
}

function withFields(name: string, fields: Fields, providers = entries("providers")): Fields {
  if (Object.keys(fields).length === 0) return providers;
  return { ...providers, [name]: { ...(providers[name] as Fields | undefined), ...fields } };
}

/** Has the daemon judge settings that are not saved, and throws their first mistake. */
async function judge(daemon: Daemon, changed: Fields, more = {}, cancel?: CancellationToken): Promise<Trial> {
  const layer = editorLayer();
  const settings = { ...(layer.settings as Fields), ...changed };
  return daemon.call("settings/try", { ...layer, settings, ...more }, { cancel });
}

export async function checkProvider(daemon: Daemon, name: string, fields: Fields): Promise<undefined> {
  await judge(daemon, { providers: withFields(name, fields) });
}

/** Asks a provider for its models, with fields and a key that are not saved. */
export function tryProvider(daemon: Daemon, name: string, fields: Fields, key?: string, cancel?: CancellationToken) {
  return judge(daemon, { providers: withFields(name, fields) }, { provider: name, key }, cancel);
}

/** Throws the mistake in a route whose providers are not saved either. */
export async function checkRoute(
  daemon: Daemon,
  route: string,
  targets: string[],
  drafts: { name: string; fields: Fields }[],
): Promise<void> {
  const providers = drafts.reduce((all, { name, fields }) => withFields(name, fields, all), entries("providers"));
  await judge(daemon, { providers, routes: { ...entries("routes"), [route]: targets } });
}

/** A provider's settings as they are in force, with secrets masked. */
export async function presentFields(daemon: Daemon, name: string): Promise<Fields> {
  const prefix = `providers.${name}.`;
  const values = (await daemon.call("settings/get", {})).values.filter(({ key }) => key.startsWith(prefix));
  return Object.fromEntries(values.map(({ key, value }) => [key.slice(prefix.length), value]));
}

/** Throws the mistake in the settings as they stand, which would keep any change from being taken. */
export async function checkSettings(daemon: Daemon): Promise<void> {
  await judge(daemon, {});
}

async function write(daemon: Daemon, section: Section, all: Fields): Promise<void> {
  await judge(daemon, { [section]: all });
  await writeSetting(section, all);
  await daemon.call("settings/set", editorLayer());
}

/** Whether the entry in force comes from config.json. */
async function isInFile(daemon: Daemon, section: Section, name: string): Promise<boolean> {
  if (Object.hasOwn(entries(section), name)) return false;
  const path = `${section}.${name}`;
  const isPart = (key: string) => key === path || (section === "providers" && key.startsWith(`${path}.`));
  return (await daemon.call("settings/get", {})).values.some(({ key, source }) => source === "file" && isPart(key));
}

export async function saveRoute(daemon: Daemon, name: string, targets: string[]): Promise<void> {
  if (await isInFile(daemon, "routes", name)) {
    await daemon.call("settings/edit", { changes: [{ path: ["routes", name], value: targets }] });
  } else {
    await write(daemon, "routes", { ...entries("routes"), [name]: targets });
  }
}

/** Leaves the provider's other fields as they are. Undefined removes one. */
export async function saveProvider(daemon: Daemon, name: string, fields: Fields): Promise<void> {
  if (await isInFile(daemon, "providers", name)) {
    const changes = Object.entries(fields).map(([field, value = null]) => ({
      path: ["providers", name, field],
      value,
    }));
    await daemon.call("settings/edit", { changes });
  } else {
    await write(daemon, "providers", withFields(name, fields));
  }
}

/** Removes an entry, or renames it, in both places, so that one which it hid does not come to light. */
export async function moveEntry(daemon: Daemon, section: Section, name: string, renameTo?: string): Promise<void> {
  if (Object.hasOwn(entries(section), name)) {
    const moved = Object.entries(entries(section)).flatMap(([key, value]) => {
      const to = key === name ? renameTo : key;
      return to === undefined ? [] : [[to, value] as const];
    });
    await write(daemon, section, Object.fromEntries(moved));
  }
  if (await isInFile(daemon, section, name)) {
    const change = renameTo === undefined ? { value: null } : { renameTo };
    await daemon.call("settings/edit", { changes: [{ path: [section, name], ...change }] });
  }
}
