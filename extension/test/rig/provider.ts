// What the editor's tests have the daemon's fake provider do.
import { once } from "node:events";
import { setTimeout } from "node:timers/promises";
import {
  type Act,
  afterOutput,
  manners,
  means,
  pause,
  places,
  ScriptedProvider,
} from "../../../daemon/test/sdk/provider/scripted";

export interface Body {
  model: string;
  stream?: boolean;
  messages: { role: string; content: unknown }[];
  tools?: { function: { name: string } }[];
}

export const greeting = "Hello from the scripted provider.";

export class Provider extends ScriptedProvider {
  protected override unscripted = answer();

  get url(): string {
    return `${this.origin}/v1`;
  }

  /** Every request for an answer. */
  get calls(): Body[] {
    return this.received.map((call) => call.Body as Body);
  }
}

export function refuse(status: number, message: string, retryAfter?: number): Act {
  const wait: Record<string, string[]> = retryAfter ? { "retry-after": [String(retryAfter)] } : {};
  return () => ({ refusal: { status, message, header: { "x-request-id": ["req_1001"], ...wait } } });
}

export function after(ms: number, act: Act): Act {
  return () => setTimeout(ms).then(act);
}

interface Answer {
  text?: string;
  /** The arguments of a call of read_file. */
  toolArguments?: string;
  /** Drops the connection instead of finishing. */
  cut?: boolean;
}

const usage = { input: 18_400, cacheRead: 0, output: 620, reasoning: 0 };

export function answer({ text = greeting, toolArguments, cut }: Answer = {}): Act {
  const toolCalls = toolArguments ? [{ name: "read_file", arguments: toolArguments }] : [];
  const broken = cut ? { at: afterOutput, by: means.cut } : undefined;
  return () => ({ answer: { text, toolCalls, usage, manner: manners.startOver, break: broken } });
}

export const onlyThought: Act = () => ({ answer: { thinking: "Let me see.", usage } });

/** An answer that stops after its first piece until the test lets it go on. */
export function heldAnswer(): { act: Act; release: () => void } {
  const gate = new AbortController();
  const until = once(gate.signal, "abort");
  const held = { text: greeting, usage, break: { at: places.text, offset: 1, by: pause } };
  return { act: () => ({ answer: held, until }), release: () => gate.abort() };
}
