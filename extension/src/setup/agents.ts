// What each agent must be given to reach the gateway.
import { assumedWindow } from "../models/information";
import type { Route } from "../protocol.generated";
import { shellWord } from "../text/escape";

export interface Endpoint {
  /** The gateway's origin. */
  url: string;
  token: string;
  route: Route;
}

export interface Field {
  name: string;
  value: string;
  /** Stands in for a value that is secret or too long. */
  shown?: string;
}

export interface Agent {
  name: string;
  instruction: string;
  /** The protocol that its requests arrive in, if it has only one. */
  protocol?: string;
  fields(endpoint: Endpoint): Field[];
}

const hidden = "•".repeat(16);

function openAIFields({ url, token, route }: Endpoint): Field[] {
  const window = String(route.contextWindow ?? assumedWindow);
  return [
    { name: "Base URL", value: `${url}/v1` },
    { name: "API Key", value: token, shown: hidden },
    { name: "Model ID", value: route.name },
    {
      name: "Context Window Size",
      value: window,
      shown: route.contextWindow ? window : `${window} (a guess: Belay does not know this model)`,
    },
  ];
}

function runField(program: string, { name }: Route): Field {
  return { name: "Or, in a terminal", value: `belay run -m ${shellWord(name)} -- ${program}` };
}

export const cline: Agent = {
  name: "Cline",
  instruction: "In Cline's settings, choose the API provider “OpenAI Compatible” and paste each value.",
  protocol: "openai-chat",
  fields: openAIFields,
};

export const agents: Agent[] = [
  cline,
  {
    name: "Claude Code",
    instruction: "Set these variables where Claude Code runs, or under “env” in its settings.json.",
    protocol: "anthropic",
    fields: ({ url, token, route }) => [
      { name: "ANTHROPIC_BASE_URL", value: url },
      { name: "ANTHROPIC_AUTH_TOKEN", value: token, shown: hidden },
      { name: "ANTHROPIC_MODEL", value: route.name },
      { name: "ANTHROPIC_DEFAULT_HAIKU_MODEL", value: route.name },
      runField("claude", route),
    ],
  },
  {
    name: "Codex",
    instruction: "Put the settings at the top of ~/.codex/config.toml, and set the variable where Codex runs.",
    protocol: "openai-responses",
    fields: (endpoint) => [
      { name: "Settings", value: codexSettings(endpoint), shown: "model, context window and provider, as TOML" },
      { name: "BELAY_API_KEY", value: endpoint.token, shown: hidden },
      runField("codex", endpoint.route),
    ],
  },
  {
    name: "Another tool",
    instruction: "Choose an OpenAI-compatible provider in the tool, and paste each value.",
    fields: openAIFields,
  },
];

/** An inline table, so that the settings which follow it in the user's file stay at the top level. */
function codexSettings({ url, route }: Endpoint): string {
  return [
    `model = ${JSON.stringify(route.name)}`,
    ...(route.contextWindow ? [`model_context_window = ${route.contextWindow}`] : []),
    `model_provider = "belay"`,
    `model_providers.belay = { name = "Belay", base_url = "${url}/v1", env_key = "BELAY_API_KEY", wire_api = "responses" }`,
    "",
  ].join("\n");
}
