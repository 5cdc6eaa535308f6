import * as vscode from "vscode";
import type { Daemon } from "../daemon/daemon";
import type { Model, ModelList, Provider } from "../protocol.generated";
import { label, messageOf, notice } from "../text/escape";
import { count, dollars } from "../text/words";
import { separator } from "./input";

interface Choice extends vscode.QuickPickItem {
  /** Absent on the choice that ends the route. */
  target?: string;
}

/** Has the user pick models one after another, which is their order. Resolves to undefined if they give up. */
export function chooseModels(daemon: Daemon, providers: Provider[], title: string): Promise<string[] | undefined> {
  const lists = new Map<Provider, ModelList>();
  const route: string[] = [];
  const picker = vscode.window.createQuickPick<Choice>();
  Object.assign(picker, { title, ignoreFocusOut: true });

  function draw() {
    const offered = providers.flatMap((provider) => offers(provider, lists.get(provider), picker.value.trim()));
    const done = { label: "$(check) Done", description: label(route.join(" → ")) };
    picker.items = [
      ...(route.length > 0 ? [done] : []),
      ...offered.filter(({ target = "" }) => !route.includes(target)),
    ];
    picker.placeholder =
      route.length > 0 ? "Add a fallback, or choose Done" : "Choose the model to use first, or type its id";
    picker.buttons = route.length > 0 ? [vscode.QuickInputButtons.Back] : [];
    picker.prompt = notice(
      [...lists].flatMap(([{ title }, { error }]) => (error ? `${title} gave no list: ${error}` : [])).join(" "),
    );
    picker.busy = lists.size < providers.length;
  }

  for (const provider of providers) {
    void daemon
      .call("models/list", { provider: provider.name })
      .catch((error: unknown) => ({ models: [], live: false, error: messageOf(error) }))
      .then((list) => lists.set(provider, list))
      .then(draw);
  }
  picker.onDidChangeValue(draw);
  picker.onDidTriggerButton(() => {
    route.pop();
    draw();
  });
  return new Promise<string[] | undefined>((resolve) => {
    picker.onDidAccept(() => {
      const [choice] = picker.selectedItems;
      if (!choice) return;
      if (!choice.target) resolve(route);
      else if (!route.includes(choice.target)) route.push(choice.target);
      picker.value = "";
      draw();
    });
    picker.onDidHide(() => resolve(undefined));
    draw();
    picker.show();
  }).finally(() => {
    picker.dispose();
  });
}

function offers(provider: Provider, list: ModelList | undefined, typed: string): Choice[] {
  if (!list) return [];
  const prefix = `${provider.name}/`;
  const listed = list.models.map((model) => ({
    label: label(prefix + model.id),
    description: facts(model),
    target: prefix + model.id,
  }));
  const own = typed.startsWith(prefix) ? typed : prefix + typed;
  const unlisted = own !== prefix && !/[\s,]/.test(own) && !listed.some(({ target }) => target === own);
  return [
    separator(label(list.live ? provider.title : `${provider.title}, from the catalogue`)),
    ...listed,
    ...(unlisted ? [{ label: "$(edit) Use as typed", description: label(own), target: own, alwaysShow: true }] : []),
  ];
}

function facts({ contextWindow, inputPrice, outputPrice }: Model): string {
  const window = contextWindow ? `${count(contextWindow)} tokens` : "";
  const priced = inputPrice !== undefined && outputPrice !== undefined;
  const price = priced
    ? inputPrice + outputPrice > 0
      ? `${dollars(inputPrice)} in, ${dollars(outputPrice)} out`
      : "free"
    : "";
  return [window, price].filter(Boolean).join(" · ");
}
