import * as vscode from "vscode";
import { nameable } from "../models/information";
import { notify, withSteps } from "../notify";
import { codeCancelled, type ChatError, type Route } from "../protocol.generated";
import type { Services } from "../services";
import { label, line, messageOf } from "../text/escape";
import { duration, plural } from "../text/words";
import { ask } from "./input";
import { chooseModels } from "./models";
import { chooseProviders, writeChecked } from "./providers";

export async function setUp(services: Services): Promise<void> {
  const { daemon } = services;
  const providers = await chooseProviders(services, "Belay: Set Up (1/3)");
  const targets = providers && (await chooseModels(daemon, providers, "Belay: Set Up (2/3)"));
  if (!targets) return;
  const taken = (await daemon.call("routes/list", {})).map(({ name }) => name);
  const name = await ask({
    title: "Belay: Set Up (3/3)",
    prompt: `Name the route. Agents ask for it as their model.${taken.length > 0 ? ` A name in use (${taken.join(", ")}) is replaced.` : ""}`,
    value: taken.includes("coding") ? "" : "coding",
    accept: (name) => (name ? writeChecked(services, "routes", name, targets) : "Enter a name."),
  });
  if (!name) return;
  notify("Information", `The route ${name} is ready: ${targets.join(", then ")}.`, {
    "Connect Cline": ["belay.connectCline", name],
    "Connect Another Agent": ["belay.connectAgent", name],
    "Test It": ["belay.testRoute", name],
  });
}

/** The route that was named, the only one, or the one that the user picks. */
export async function chooseRoute({ daemon }: Services, title: string, name?: string): Promise<Route | undefined> {
  const routes = nameable(await daemon.call("routes/list", {}));
  if (routes.length === 0) notify("Information", "Belay has no route yet.", { "Set Up": ["belay.setUp"] });
  if (routes.length <= 1) return routes[0];
  const items = routes.map((route) => ({
    label: label(route.name),
    description: label(route.targets.join(" → ")),
    route,
  }));
  const named = routes.find((route) => route.name === name);
  return named ?? (await vscode.window.showQuickPick(items, { title, placeHolder: "Choose a route" }))?.route;
}

export async function testRoute(services: Services, name?: string): Promise<void> {
  const route = await chooseRoute(services, "Belay: Test Route", name);
  if (!route) return;
  const request = { model: route.name, messages: [{ role: "user", content: "Say hello in one short sentence." }] };
  const start = Date.now();
  try {
    const { target, text, attempts } = await withSteps(`Asking ${route.name}`, (_, cancel) =>
      services.daemon.call("chat/send", { request }, { cancel }),
    );
    const effort = `in ${duration(Date.now() - start)}${attempts > 1 ? `, after ${plural(attempts, "attempt")}` : ""}`;
    notify("Information", `${target} answered ${effort}: “${line(text, 200)}”`, {
      "Connect Cline": ["belay.connectCline", route.name],
      "Show Activity": ["belay.showActivity"],
    });
  } catch (error) {
    const { code, data } = error as { code?: number; data?: ChatError };
    if (code === codeCancelled) return;
    notify("Error", `${route.name} gave no answer: ${line(messageOf(error), 400)} ${data?.advice ?? ""}`, {
      "Run Doctor": ["belay.runDoctor", route.name],
      "Show Activity": ["belay.showActivity"],
    });
  }
}

export async function tryIt({ activity }: Services): Promise<void> {
  const { requests, intact } = await activity.playDemo();
  const outcome = `${intact} of ${plural(requests, "simulated request")} got a whole answer. Open one in the Activity view to see how.`;
  notify(intact === requests ? "Information" : "Warning", outcome, { "Set Up": ["belay.setUp"] });
}
