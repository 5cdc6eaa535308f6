// The real belay binary in front of the simulated provider, which plays a script for each model name.
import { type ChildProcessWithoutNullStreams, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

export const token = "sdk-test-local-token";
export const protocols = ["openai-chat", "openai-responses", "anthropic", "gemini"] as const;
export type Protocol = (typeof protocols)[number];

// These follow the constants of daemon/internal/fakeprovider and protocol/llm.
export const places = { thinking: 2, text: 3, "a tool call": 4 } as const;
export const means = { cut: 0, cleanEnd: 1, errorEvent: 2, garbage: 3 } as const;
export const manners = { obey: 0, carryOn: 1, startOver: 2 } as const;
export const stops = { limit: 2, blocked: 3 } as const;

export interface Answer {
  thinking?: string;
  text?: string;
  toolCalls?: { name: string; arguments: string }[];
  stop?: number;
  usage?: { input: number; cacheRead: number; output: number; reasoning: number };
  manner?: number;
  break?: { at: number; by: number };
  /** The nanoseconds before each piece of output. */
  pace?: number;
}

export type Step =
  | { answer: Answer }
  | { refusal: { status: number; message: string; code?: string } }
  | { reply: { header: Record<string, string[]>; body: string } };

/** What a call to the provider said, and why a real one would have refused it. */
export interface Call {
  Rejection: string;
  Turns: {
    Text: string;
    Thoughts: { Text: string }[] | null;
    ToolCalls: { Name: string; Arguments: string }[] | null;
    Results: { Text: string }[] | null;
  }[];
}

export interface Target {
  name: string;
  calls(): Promise<Call[]>;
}

const root = fileURLToPath(new URL("../../..", import.meta.url));

export class Stage {
  gateway = "";
  provider = "";
  private home = "";
  private models = 0;
  private readonly children: ChildProcessWithoutNullStreams[] = [];

  async start(): Promise<void> {
    this.home = mkdtempSync(join(tmpdir(), "belay-sdk-"));
    const given = process.env.BELAY_TEST_BINARY;
    const packages = ["./daemon/test/sdk/provider", ...(given ? [] : ["./daemon/cmd/belay"])];
    execFileSync("go", ["build", "-buildvcs=false", "-o", this.home, ...packages], { cwd: root });
    this.provider = await this.serve(join(this.home, "provider"));

    const provider = (protocol: Protocol) => ({ protocol, baseUrl: this.provider, apiKeyEnv: "KEY" });
    const settings = {
      providers: Object.fromEntries(protocols.map((protocol) => [`sim-${protocol}`, provider(protocol)])),
      routes: { coding: ["sim-anthropic/any"] },
      // A target that fails is not called again, so a route's next target finishes the message at once.
      retry: { maxRetries: 0 },
    };
    writeFileSync(join(this.home, "config.json"), JSON.stringify(settings));
    this.gateway = await this.serve(
      given ? resolve(given) : join(this.home, "belay"),
      "serve",
      "--listen",
      "127.0.0.1:0",
    );
  }

  async stop(): Promise<void> {
    for (const child of this.children.reverse()) {
      if (child.kill("SIGKILL")) await once(child, "exit");
    }
    rmSync(this.home, { recursive: true, force: true });
  }

  /** Makes a model that has no past, and gives its calls these steps. */
  async target(protocol: Protocol, ...steps: Step[]): Promise<Target> {
    const model = `scripted-${++this.models}`;
    const address = `${this.provider}/scripts/${model}`;
    const stored = await fetch(address, { method: "PUT", body: JSON.stringify(steps) });
    if (!stored.ok) throw new Error(await stored.text());
    return { name: `sim-${protocol}/${model}`, calls: async () => (await (await fetch(address)).json()) as Call[] };
  }

  private async serve(program: string, ...args: string[]): Promise<string> {
    const env = {
      BELAY_HOME: this.home,
      BELAY_TOKEN: token,
      HOME: this.home,
      KEY: "sk-dummy-0123456789abcdef",
      DBUS_SESSION_BUS_ADDRESS: `unix:path=${join(this.home, "no-bus")}`,
      SYSTEMROOT: process.env.SYSTEMROOT,
    };
    const child = spawn(program, args, { env });
    this.children.push(child);
    let log = "";
    child.stderr.on("data", (data: Buffer) => (log += data.toString()));
    for await (const line of createInterface(child.stdout)) {
      const origin = /^listening on (\S+)/.exec(line)?.[1];
      if (origin) return origin;
    }
    throw new Error(`${program} ended before it listened: ${log}`);
  }
}
