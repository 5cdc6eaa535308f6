// Agents whose own settings `belay connect` changes.
import { execFile } from "node:child_process";
import { homedir } from "node:os";
import * as vscode from "vscode";
import { locateProgram } from "../daemon/program";
import { confirm, notify } from "../notify";
import type { Services } from "../services";
import { userValue } from "../settings";
import { label } from "../text/escape";
import { handOver, cline, otherTool } from "./handOver";
import { pick, separator } from "./input";

interface Agent {
  name: string;
  title: string;
  found: boolean;
  connected: boolean;
}

interface Choice extends vscode.QuickPickItem {
  run?: () => Promise<void>;
}

export async function connectAgent(services: Services, route?: string): Promise<void> {
  const { agents } = JSON.parse(await belay(services, "connect", "--json")) as { agents: Agent[] };
  const choice = (agent: Agent): Choice => ({
    label: label(agent.title),
    description: agent.connected ? "connected; choose it to disconnect" : agent.found ? "" : "not found here",
    run: () => (agent.connected ? disconnect(services, agent) : connect(services, agent, route)),
  });
  const { run } = await pick<Choice>({ title: "Belay: Connect an Agent" }, "Choose an agent", [
    separator("Belay changes its settings"),
    ...agents.toSorted((a, b) => Number(b.found) - Number(a.found)).map(choice),
    separator("you paste four values"),
    { label: "Cline in the editor", run: () => handOver(services, cline, route) },
    { label: "Another tool", description: "OpenAI-compatible", run: () => handOver(services, otherTool, route) },
  ]);
  await run?.();
}

async function connect(services: Services, { name, title }: Agent, route?: string): Promise<void> {
  // Naming the route that serves by default would take the choice of model away from the agent.
  const named = route !== undefined && route !== "coding" && route !== "default";
  const command = ["connect", name, ...(named ? [`--model=${route}`] : [])];
  await confirm(`Connect ${title} to Belay?`, await belay(services, ...command, "--dry-run"), "Connect");
  await belay(services, ...command, "--yes");
  notify("Information", `${title} is connected from its next start. Connect an Agent also undoes this.`);
  await vscode.commands.executeCommand("setContext", "belay.agentConnected", true);
}

async function disconnect(services: Services, { name, title }: Agent): Promise<void> {
  await confirm(`Disconnect ${title}?`, "What Belay changed in its settings is put back.", "Disconnect");
  await belay(services, "disconnect", name, "--yes");
  notify("Information", `${title} is disconnected from its next start.`);
}

/** Resolves to what the command printed, and rejects with its complaint. */
async function belay({ installation }: Services, ...args: string[]): Promise<string> {
  const program = await locateProgram(installation, userValue<string>("belay.path") ?? "");
  return new Promise((resolve, reject) => {
    const child = execFile(program, args, { cwd: homedir(), windowsHide: true }, (error, stdout, stderr) => {
      if (error) reject(new Error(stderr.trim().replace(/^belay: /, "") || error.message));
      else resolve(stdout);
    });
    child.stdin?.end();
  });
}
