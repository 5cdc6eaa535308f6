// A provider on loopback that speaks Chat Completions, and does what a test tells each model to do.
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text as readText } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";

export interface Body {
  model: string;
  stream?: boolean;
  messages: { role: string; content: unknown }[];
  tools?: { function: { name: string } }[];
}

export type Act = (response: ServerResponse, body: Body) => Promise<void> | void;

export const greeting = "Hello from the scripted provider.";

export class Provider {
  /** Every request for an answer. */
  readonly calls: Body[] = [];
  /** Every request of any kind. */
  contacts = 0;
  private readonly scripts = new Map<string, Act[]>();
  private readonly server = createServer((request, response) => void this.serve(request, response));

  constructor(
    public key: string,
    private readonly models: string[],
  ) {}

  get url(): string {
    return `http://127.0.0.1:${(this.server.address() as AddressInfo).port}/v1`;
  }

  async listen(): Promise<void> {
    await once(this.server.listen(0, "127.0.0.1"), "listening");
  }

  /** The model plays the acts in turn, and then repeats the last. */
  script(model: string, ...acts: Act[]): void {
    this.scripts.set(model, acts);
  }

  reset(): void {
    this.scripts.clear();
    this.calls.length = 0;
  }

  close(): void {
    this.server.close();
    this.server.closeAllConnections();
  }

  private async serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    this.contacts++;
    const sent = await readText(request);
    if (request.headers.authorization !== `Bearer ${this.key}`) {
      json(response, 401, { error: { message: "Incorrect API key provided.", code: "invalid_api_key" } });
    } else if (request.method === "GET") {
      json(response, 200, { object: "list", data: this.models.map((id) => ({ id, object: "model" })) });
    } else {
      const body = JSON.parse(sent) as Body;
      const acts = this.scripts.get(body.model) ?? [];
      response.setHeader("x-request-id", `req_${1000 + this.calls.push(body)}`);
      await ((acts.length > 1 ? acts.shift() : acts[0]) ?? answer())(response, body);
    }
  }
}

export function refuse(status: number, message: string, retryAfter?: number): Act {
  return (response) => {
    if (retryAfter) response.setHeader("retry-after", retryAfter);
    json(response, status, { error: { message } });
  };
}

export function after(ms: number, act: Act): Act {
  return (response, body) => setTimeout(ms).then(() => act(response, body));
}

interface Answer {
  text?: string;
  /** The arguments of a call of read_file. */
  toolArguments?: string;
  /** Drops the connection instead of finishing. */
  cut?: boolean;
  /** Awaited after the first word. */
  pause?: Promise<unknown>;
}

const usage = { prompt_tokens: 18_400, completion_tokens: 620, total_tokens: 19_020 };

export function answer({ text = greeting, toolArguments, cut, pause }: Answer = {}): Act {
  return async (response, { model, stream }) => {
    if (!stream) {
      const choices = [{ index: 0, message: { role: "assistant", content: text }, finish_reason: "stop" }];
      json(response, 200, { id: "chatcmpl-1", object: "chat.completion", model, choices, usage });
      return;
    }
    const send = (delta: object, finish_reason?: string) => {
      const choices = [{ index: 0, delta, finish_reason }];
      const chunk = {
        id: "chatcmpl-1",
        object: "chat.completion.chunk",
        model,
        choices,
        usage: finish_reason && usage,
      };
      return new Promise((resolve) => response.write(`data: ${JSON.stringify(chunk)}\n\n`, resolve));
    };
    response.writeHead(200, { "content-type": "text/event-stream" });
    for (const word of text.split(/(?= )/)) {
      await send({ role: "assistant", content: word });
      await pause;
    }
    if (toolArguments) {
      const call = { name: "read_file", arguments: toolArguments };
      await send({ tool_calls: [{ index: 0, id: "call_1", type: "function", function: call }] });
    }
    if (cut) {
      response.socket?.end();
      return;
    }
    await send({}, toolArguments ? "tool_calls" : "stop");
    response.end("data: [DONE]\n\n");
  };
}

/** An answer that stops after its first word until the test lets it go on. */
export function heldAnswer(): { act: Act; release: () => void } {
  const gate = new AbortController();
  return { act: answer({ pause: once(gate.signal, "abort") }), release: () => gate.abort() };
}

function json(response: ServerResponse, status: number, body: object): void {
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
}
