// Commands on live requests, whichever window or agent made them.
import * as vscode from "vscode";
import { notify } from "../notify";
import type { LiveRequest } from "../protocol.generated";
import type { Services } from "../services";
import { label } from "../text/escape";
import { clock, plural } from "../text/words";

export async function retryNow({ daemon }: Services, request?: string): Promise<void> {
  const { count } = await daemon.call("request/retryNow", { request });
  if (count === 0) notify("Information", "No request is waiting.");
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

/** Resolves to undefined if nothing was chosen. */
async function actOnChosen(
  { daemon }: Services,
  method: "request/useFallback" | "request/cancel",
  title: string,
  id?: string,
) {
  const chosen = id ? [id] : await choose((await daemon.call("status/get", {})).requests, title);
  const results = await Promise.all(chosen.map((request) => daemon.call(method, { request })));
  return chosen.length > 0 ? results.reduce((sum, { count }) => sum + count, 0) : undefined;
}

async function choose(live: LiveRequest[], title: string): Promise<string[]> {
  const all = live.map(({ request }) => request);
  if (live.length === 0) notify("Information", "No request is running.");
  if (live.length <= 1) return all;
  const items = live.map(({ request, route, target = "", waiting, client = "", since }) => ({
    label: `$(${waiting ? "watch" : "sync"}) ${label(route)}`,
    description: label(
      `${waiting ? "waiting for" : "calling"} ${target}, since ${clock(since)} ${client && `· ${client}`}`,
    ),
    ids: [request],
  }));
  const every = { label: `$(list-flat) All ${live.length} requests`, ids: all };
  return (await vscode.window.showQuickPick([...items, every], { title, placeHolder: "Choose a request" }))?.ids ?? [];
}
