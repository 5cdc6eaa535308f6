import * as vscode from "vscode";
import type { Disposable } from "vscode-jsonrpc";
import { clientName } from "../daemon/launcher";
import { notify } from "../notify";
import type { Services } from "../services";
import { label, line } from "../text/escape";
import { agents, type Agent, type Field } from "./agents";
import { chooseRoute } from "./setUp";

/** A session with a request this recent was connected before. */
const recently = 5 * 60_000;

let awaited: Disposable | undefined;

export async function connectAgent(services: Services, routeName?: string): Promise<void> {
  const items = agents.map((agent) => ({ label: agent.name, agent }));
  const choice = await vscode.window.showQuickPick(items, {
    title: "Belay: Connect an Agent",
    placeHolder: "Choose an agent",
  });
  if (choice) await connect(services, choice.agent, routeName);
}

export async function connect(services: Services, agent: Agent, routeName?: string): Promise<void> {
  const { daemon } = services;
  const title = `Belay: Connect ${agent.name}`;
  const route = await chooseRoute(services, title, routeName);
  if (!route) return;
  const [{ gateway }, { token }] = await Promise.all([daemon.call("status/get", {}), daemon.call("gateway/token", {})]);
  if (!gateway.url) {
    notify("Error", gateway.error ?? "", { "Open Settings": ["belay.openSettings"] });
    return;
  }
  const sheet = showFields(title, agent.instruction, agent.fields({ url: gateway.url, token, route }));
  awaited?.dispose();
  awaited = awaitFirstRequest(services, agent, () => sheet.hide());
}

/** A list that copies each value, and stays open while the user pastes it elsewhere. */
function showFields(title: string, prompt: string, fields: Field[]): vscode.QuickInput {
  const sheet = vscode.window.createQuickPick<vscode.QuickPickItem & { field: Field }>();
  const copied = new Set<Field>();
  const draw = (active: number) => {
    sheet.items = fields.map((field) => ({
      label: `$(${copied.has(field) ? "check" : "copy"}) ${field.name}`,
      description: label(field.shown ?? field.value),
      field,
    }));
    sheet.activeItems = sheet.items.slice(active, active + 1);
  };
  Object.assign(sheet, { title, prompt, ignoreFocusOut: true, busy: true });
  sheet.placeholder = "Choose a value to copy it. Waiting for the first request…";
  sheet.onDidAccept(async () => {
    const field = sheet.selectedItems[0]?.field;
    if (!field) return;
    await vscode.env.clipboard.writeText(field.value);
    copied.add(field);
    sheet.placeholder = "Copied. Waiting for the first request…";
    draw((fields.indexOf(field) + 1) % fields.length);
  });
  sheet.onDidHide(() => {
    sheet.dispose();
  });
  draw(0);
  sheet.show();
  return sheet;
}

function awaitFirstRequest({ daemon, monitor }: Services, agent: Agent, onArrival: () => void): Disposable {
  const busy = monitor.picture.requests.filter(({ end = Infinity }) => end > Date.now() - recently);
  const sessions = new Set(busy.map(({ session }) => session));
  const listener = daemon.onEvent(({ type, demo, client = "", protocol, session, route, request }) => {
    const foreign = !demo && !client.startsWith(clientName) && !sessions.has(session);
    if (type !== "started" || !foreign || (agent.protocol && agent.protocol !== protocol)) return;
    listener.dispose();
    onArrival();
    void vscode.commands.executeCommand("setContext", "belay.agentConnected", true);
    const from = client && ` from ${line(client, 60)}`;
    notify(
      "Information",
      `${agent.protocol ? agent.name : "The tool"} is connected: a request for ${route} arrived${from}.`,
      {
        "Show Activity": ["belay.showActivity", request],
      },
    );
  });
  return listener;
}
