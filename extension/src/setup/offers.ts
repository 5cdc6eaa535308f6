// Which models the picker offers, for what has been typed.
import type { Model, ModelList } from "../protocol.generated";
import { label } from "../text/escape";
import { count, dollars } from "../text/words";

export interface Offer {
  label: string;
  description: string;
  target: string;
  alwaysShow?: boolean;
}

export function listedOffers(provider: string, { models }: ModelList): Offer[] {
  return models.map((model) => {
    const target = `${provider}/${model.id}`;
    return { label: label(target), description: facts(model), target };
  });
}

/** A provider that gave its own list is offered an id that it lacks only if the user names the provider too. */
export function typedOffers(lists: ReadonlyMap<string, ModelList>, typed: string): Offer[] {
  const named = [...lists].filter(([provider]) => typed.startsWith(`${provider}/`));
  const candidates = named.length > 0 ? named : [...lists].filter(([, { live }]) => !live);
  return candidates.flatMap(([provider, { models, live }]) => {
    const id = named.length > 0 ? typed.slice(provider.length + 1) : typed;
    if (!id || /[\s,]/.test(id) || models.some((model) => model.id === id)) return [];
    const target = `${provider}/${id}`;
    const description = label(live && id !== "*" ? `${target}, which ${provider} does not list` : target);
    return { label: "$(edit) Use as typed", description, target, alwaysShow: true };
  });
}

function facts({ contextWindow, inputPrice, outputPrice, estimated }: Model): string {
  const parts = contextWindow ? [`${count(contextWindow)} tokens`] : [];
  if (inputPrice !== undefined && outputPrice !== undefined) {
    parts.push(inputPrice + outputPrice > 0 ? `${dollars(inputPrice)} in, ${dollars(outputPrice)} out` : "free");
  }
  return [...parts, ...(estimated ? ["estimated"] : [])].join(" · ");
}
