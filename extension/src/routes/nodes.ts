// The rows of the Routes view, as a function of what the daemon said.
import type { Provider, Route, TargetStatus } from "../protocol.generated";
import { keyState } from "../setup/keyState";
import { health, worstOf } from "../status/health";
import { moment } from "../text/words";

export type Node =
  | { kind: "route"; route: Route }
  | { kind: "model"; route: Route; target: string }
  | { kind: "providers" }
  | { kind: "provider"; provider: Provider };

export interface Row {
  id: string;
  label: string;
  description: string;
  tooltip: string;
  icon: string;
  trouble?: boolean;
  /** What the manifest's menus go by. */
  context: string;
}

export function rowOf(node: Node, targets: TargetStatus[], now: number): Row {
  switch (node.kind) {
    case "route": {
      const { name, targets: models } = node.route;
      const usable = models.filter((model) => worstOf(model, targets) === undefined).length;
      const description = usable < models.length ? `${usable} of ${models.length} ready` : "";
      const tooltip = `${name}: ${models.join(", then ")}`;
      return { id: `route ${name}`, label: name, description, tooltip, icon: "list-ordered", context: "route" };
    }
    case "model": {
      const { route, target } = node;
      const asked = target.endsWith("/*") ? "the model asked for" : "";
      const index = route.targets.indexOf(target);
      const context = ["model", index > 0 && "up", index < route.targets.length - 1 && "down"]
        .filter(Boolean)
        .join(" ");
      return { id: `model ${route.name} ${target}`, context, ...looks(target, asked, worstOf(target, targets), now) };
    }
    case "providers":
      return { id: "providers", label: "Providers", description: "", tooltip: "", icon: "server", context: "" };
    case "provider": {
      const { name, key, baseUrl, keyProblem = "" } = node.provider;
      const row = looks(name, keyState(node.provider), worstOf(`${name}/*`, targets), now);
      const lacking = { description: "no key", tooltip: keyProblem, icon: "key", trouble: true };
      const shown = key === "missing" || keyProblem ? lacking : { tooltip: `${baseUrl}\n${row.tooltip}` };
      return { id: `provider ${name}`, context: "provider", ...row, ...shown };
    }
  }
}

function looks(label: string, usual: string, worst: TargetStatus | undefined, now: number) {
  if (!worst) return { label, description: usual || "Ready", tooltip: `${label}: ${usual || "ready"}`, icon: "pass" };
  const { icon, words } = health(worst, now);
  return {
    label,
    // A side bar has no room for the time behind the state, which the icon shows.
    description: worst.until && worst.state !== "probing" ? `Out until ${moment(worst.until, now)}` : words,
    tooltip: `${worst.target}: ${words}\n${worst.message ?? ""}`,
    icon,
    trouble: true,
  };
}

/** A route's targets with one put at an index. It may come from another route. */
export function placed(targets: string[], target: string, index: number): string[] {
  return targets.filter((other) => other !== target).toSpliced(Math.max(index, 0), 0, target);
}

/**
 * The rows that a command is for. A key names none, and means the focused one. A button that is pressed
 * during a redraw names one that the editor has forgotten, and must not hit the focused one instead.
 */
export async function rowsMeant(
  given: unknown[],
  focused: () => Promise<Node | undefined>,
): Promise<(Node | undefined)[]> {
  return given.length > 0 ? (given as (Node | undefined)[]) : [await focused()];
}
