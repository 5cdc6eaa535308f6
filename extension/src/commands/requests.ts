// Commands on live requests, whichever window or agent made them.
import * as vscode from "vscode";
import { notify } from "../notify";
import type { Status } from "../protocol.generated";
import type { Services } from "../services";
import { editorLayer, writeSetting } from "../settings";
import { label } from "../text/escape";
import { clock, plural } from "../text/words";

export async function retryNow({ daemon }: Services, request?: string): Promise<void> {
  const results = await daemon.callAll("request/retryNow", { request });
  if (results.every(({ count }) => count === 0)) notify("Information", "No request is waiting.");
}

export async function useFallback(services: Services, id?: string): Promise<void> {
  const count = await actOnChosen(services, "request/useFallback", "Belay: Use Fallback Now", id);
  if (count === 0) notify("Information", "That request has ended, or has no other model to go to.");
}

export async function cancelRequest(services: Services, id?: string): Promise<void> {
  const count = await actOnChosen(services, "request/cancel", "Belay: Cancel Request", id);
  if (count === 0) notify("Information", "That request has ended already.");
}

export async function resetBreakers({ daemon, monitor }: Services, target?: string): Promise<void> {
  const { count } = await daemon.call("health/reset", { target });
  monitor.refresh();
  vscode.window.setStatusBarMessage(
    count > 0 ? `Belay reset ${plural(count, "target")}.` : "Belay had nothing to reset.",
    4000,
  );
}

/** Has requests outlast a reset: one as far off as `until`, and at least a plan's usual five hours. */
export async function waitForReset({ daemon }: Services, until = ""): Promise<void> {
  const hours = Math.max(Math.ceil((Date.parse(until) - Date.now()) / 3_600_000) || 0, 6);
  await writeSetting("retry.waitForReset", `${hours}h`);
  await daemon.call("settings/set", editorLayer());
  const text = `Requests now wait up to ${hours} h for a limit to reset. Send your message again, and it will go on by itself.`;
  notify("Information", text, { "Open Settings": ["workbench.action.openSettings", "belay.retry.waitForReset"] });
}

/** Resolves to undefined if nothing was chosen. */
async function actOnChosen(
  { daemon }: Services,
  method: "request/useFallback" | "request/cancel",
  title: string,
  id?: string,
) {
  const moving = method === "request/useFallback";
  const chosen = id ? [id] : await choose(await daemon.callAll("status/get", {}), title, moving);
  const results = await Promise.all(chosen.map((request) => daemon.callAll(method, { request })));
  return chosen.length > 0 ? results.flat().reduce((sum, { count }) => sum + count, 0) : undefined;
}

async function choose(statuses: Status[], title: string, moving: boolean): Promise<string[]> {
  const running = statuses.flatMap(({ requests, sessionNames }) =>
    requests.map((request) => ({ ...request, name: sessionNames?.[request.session] ?? request.client ?? "" })),
  );
  const live = running.filter(({ hasFallback }) => !moving || hasFallback);
  const all = live.map(({ request }) => request);
  if (live.length === 0)
    notify(
      "Information",
      running.length > 0 ? "No request has another model that is ready." : "No request is running.",
    );
  if (live.length <= 1) return all;
  const items = live.map(({ request, route, target = "", waiting, name, since }) => ({
    label: `$(${waiting ? "watch" : "sync"}) ${label(name || route)}`,
    description: label(`${route}: ${waiting ? "waiting for" : "calling"} ${target}, since ${clock(since)}`),
    ids: [request],
  }));
  const every = { label: `$(list-flat) All ${live.length} requests`, ids: all };
  return (await vscode.window.showQuickPick([...items, every], { title, placeHolder: "Choose a request" }))?.ids ?? [];
}
