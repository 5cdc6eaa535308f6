import * as vscode from "vscode";
import { notify } from "../notify";
import { codeCancelled, type Problem } from "../protocol.generated";
import type { Services } from "../services";
import { openSettings } from "../settings";
import { cline } from "../setup/agents";
import { connect, connectAgent } from "../setup/connect";
import { deleteKey, setKey } from "../setup/keys";
import { setUp, testRoute, tryIt } from "../setup/setUp";
import { messageOf } from "../text/escape";
import { report, runDoctor, showStatus, showUsage } from "./diagnose";
import { installCommand } from "./install";
import { cancelRequest, resetBreakers, retryNow, useFallback } from "./requests";

/** Its argument names a provider, a route, a target or a request. */
type Command = (services: Services, name?: string) => unknown;

export function registerCommands(services: Services, context: vscode.ExtensionContext): vscode.Disposable[] {
  const commands: Record<string, Command> = {
    setUp,
    tryIt,
    testRoute,
    connectCline: (_, route) => connect(services, cline, route),
    connectAgent,
    setKey,
    deleteKey,
    retryNow,
    useFallback,
    cancelRequest,
    resetBreakers,
    showActivity: ({ activity }, request) => activity.show(request),
    showStatus,
    showUsage,
    showLog: ({ log }) => log.show(),
    runDoctor,
    report,
    openWalkthrough: () => openWalkthrough(`${context.extension.id}#start`),
    installCommand: () => installCommand(services, context.environmentVariableCollection),
    restart,
  };
  return [
    // Menus pass arguments of their own.
    ...Object.entries(commands).map(([id, run]) =>
      register(id, (name) => run(services, typeof name === "string" ? name : undefined)),
    ),
    register("openSettings", (problem) =>
      openSettings(isProblem(problem) ? problem : services.monitor.picture.status?.problems?.[0]),
    ),
  ];
}

function register(id: string, run: (argument: unknown) => unknown): vscode.Disposable {
  return vscode.commands.registerCommand(`belay.${id}`, async (argument: unknown) => {
    try {
      await run(argument);
    } catch (error) {
      if ((error as { code?: unknown }).code !== codeCancelled) notify("Error", messageOf(error));
    }
  });
}

function isProblem(value: unknown): value is Problem {
  return typeof value === "object" && value !== null && "source" in value;
}

/** Running requests finish on the old daemon. */
async function restart({ daemon, log }: Services): Promise<void> {
  if (daemon.connection.state === "connected") await daemon.call("daemon/stop", {}).catch(log.caught);
  daemon.start();
}

/** The editor reads extensions' walkthroughs only when first asked for one, and that time shows its own instead. */
async function openWalkthrough(id: string): Promise<void> {
  await vscode.commands.executeCommand("workbench.action.openWalkthrough", id);
  await vscode.commands.executeCommand("workbench.action.openWalkthrough", id);
}
