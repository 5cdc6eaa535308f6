import type { LanguageModelChatInformation } from "vscode";
import type { Route } from "../protocol.generated";

/** What is assumed of a model that the catalogue does not know, as Cline assumes it. */
export const assumedWindow = 128_000;
const assumedOutput = 8192;

/** A route whose name is a glob catches other names, and cannot be asked for by its own. */
export function nameable(routes: Route[]): Route[] {
  return routes.filter(({ name }) => !/[*?]/.test(name));
}

export function modelInformation(route: Route): LanguageModelChatInformation {
  const window = route.contextWindow ?? assumedWindow;
  // The editor takes input and output to add up to the window, and some models may write as much as they read.
  const maxOutputTokens = Math.min(route.maxOutputTokens ?? assumedOutput, Math.ceil(window / 4));
  const information = {
    id: route.name,
    name: route.name,
    family: route.name,
    version: "1",
    detail: "Belay",
    tooltip: route.targets.join(", then "),
    maxInputTokens: window - maxOutputTokens,
    maxOutputTokens,
    capabilities: { toolCalling: route.tools, imageInput: route.images },
    // Undeclared but needing no proposal: without it, the model stays out of the picker until the user unhides it.
    isUserSelectable: true,
  };
  return information;
}
