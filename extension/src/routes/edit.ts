// The commands of the Routes view. Each is given its row.
import * as vscode from "vscode";
import { confirm, notify } from "../notify";
import type { Route } from "../protocol.generated";
import type { Services } from "../services";
import { accountSteps, draftOf, saveAccount } from "../setup/account";
import { moveEntry, presentFields, saveRoute } from "../setup/entries";
import { ask, walk } from "../setup/input";
import { removeKey } from "../setup/keys";
import { chooseModels } from "../setup/models";
import { yourProviders } from "../setup/providers";
import { placed, type Node } from "./nodes";

type Edit = (services: Services, node: Node, onto?: Node) => Promise<void>;

export const edits = {
  addModel,
  moveModelUp: (services, node) => moveModel(services, node, -1),
  moveModelDown: (services, node) => moveModel(services, node, 1),
  placeModel,
  removeModel,
  renameRoute,
  deleteRoute,
  changeProvider,
  removeProvider,
  changeRow: (services, node) => (node.kind === "provider" ? changeProvider : renameRoute)(services, node),
  removeRow: async (services, node) => {
    const removals = { route: deleteRoute, model: removeModel, provider: removeProvider, providers: undefined };
    await removals[node.kind]?.(services, node);
  },
} satisfies Record<string, Edit>;

/** The route as it is now, since a row may be a moment behind. */
async function current({ daemon }: Services, { name }: Route): Promise<Route> {
  const route = (await daemon.call("routes/list", {})).find((one) => one.name === name);
  if (!route) throw new Error(`There is no longer a route called ${name}.`);
  return route;
}

async function put(services: Services, route: Route, target: string, index: (targets: string[]) => number) {
  const { targets } = await current(services, route);
  await saveRoute(services.daemon, route.name, placed(targets, target, index(targets)));
  await services.routes.follow({ kind: "model", route, target });
}

async function addModel(services: Services, node: Node): Promise<void> {
  if (!("route" in node)) return;
  const { daemon } = services;
  const drafts = (await yourProviders(daemon)).map(draftOf);
  const frame = { title: `Belay: Add a Model to ${node.route.name}` };
  const { targets } = await chooseModels(daemon, frame, drafts, node.route.targets, true);
  await put(services, node.route, targets.at(-1) ?? "", ({ length }) => length);
}

async function moveModel(services: Services, node: Node, by: number): Promise<void> {
  if (node.kind === "model") await put(services, node.route, node.target, (all) => all.indexOf(node.target) + by);
}

/** A model that is dropped on another takes its place. One from another route is copied. */
async function placeModel(services: Services, node: Node, onto?: Node): Promise<void> {
  if (node.kind !== "model" || !onto || !("route" in onto)) return;
  await put(services, onto.route, node.target, (all) => {
    const index = onto.kind === "model" ? all.indexOf(onto.target) : 0;
    return index < 0 ? all.length : index;
  });
}

async function removeModel(services: Services, node: Node): Promise<void> {
  if (node.kind !== "model") return;
  const route = await current(services, node.route);
  const rest = route.targets.filter((target) => target !== node.target);
  if (rest.length === 0) {
    await deleteRoute(services, node);
    return;
  }
  await saveRoute(services.daemon, route.name, rest);
  const undo = ["belay.placeModel", node, { ...node, target: rest[route.targets.indexOf(node.target)] }] as const;
  notify("Information", `${node.target} is no longer on ${route.name}.`, { Undo: [...undo] });
  await services.routes.follow({ kind: "route", route });
}

async function renameRoute(services: Services, node: Node): Promise<void> {
  if (node.kind !== "route") return;
  const { daemon } = services;
  const { name } = node.route;
  const taken = (await daemon.call("routes/list", {})).map((route) => route.name);
  const renamed = await ask(
    { title: "Belay: Rename Route" },
    {
      prompt: `An agent that asks for ${name} must then be given the new name.`,
      value: name,
      async accept(to) {
        if (to === name) return undefined;
        if (!to || taken.includes(to)) return to ? `There is a route called ${to} already.` : "Enter a name.";
        await moveEntry(daemon, "routes", name, to);
        return undefined;
      },
    },
  );
  await services.routes.follow({ kind: "route", route: { ...node.route, name: renamed } });
}

async function deleteRoute({ daemon }: Services, node: Node): Promise<void> {
  if (!("route" in node)) return;
  const { name } = node.route;
  await confirm(`Delete the route ${name}?`, "Agents that ask for it will get an error.", "Delete");
  await moveEntry(daemon, "routes", name);
}

async function changeProvider(services: Services, node: Node): Promise<void> {
  if (node.kind !== "provider") return;
  const { name, title } = node.provider;
  const draft = { ...draftOf(node.provider), present: await presentFields(services.daemon, name) };
  await walk(`Belay: Change ${title}`, () => accountSteps(services.daemon, draft));
  const place = await saveAccount(services, draft);
  if (place) notify("Information", `The key for ${title} is in ${place}.`);
  else vscode.window.setStatusBarMessage("Belay saved the provider.", 4000);
}

async function removeProvider(services: Services, node: Node): Promise<void> {
  if (node.kind !== "provider") return;
  const { daemon } = services;
  const { name, title } = node.provider;
  const isIts = (target: string) => target.startsWith(`${name}/`);
  const [all, keys] = await Promise.all([daemon.call("routes/list", {}), daemon.call("keys/list", {})]);
  const routes = all.filter(({ targets }) => targets.some(isIts));
  const hasKey = keys.some(({ provider }) => provider === name);
  const effects = routes.map((route) =>
    route.targets.every(isIts) ? `The route ${route.name} is deleted.` : `Its models leave the route ${route.name}.`,
  );
  if (hasKey) effects.push("Its stored key is deleted.");
  if (node.provider.key === "environment")
    effects.push(`It stays listed while ${node.provider.keyVariable ?? ""} is set.`);
  await confirm(`Remove the provider ${title}?`, effects.join("\n"), "Remove");
  for (const route of routes) {
    const rest = route.targets.filter((target) => !isIts(target));
    await (rest.length > 0 ? saveRoute(daemon, route.name, rest) : moveEntry(daemon, "routes", route.name));
  }
  await moveEntry(daemon, "providers", name);
  if (hasKey) await removeKey(services, name);
}
