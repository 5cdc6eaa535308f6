import { spawn, type ChildProcessWithoutNullStreams } from "node:child_process";
import { randomUUID } from "node:crypto";
import { homedir } from "node:os";
import { createInterface } from "node:readline";
import { setImmediate, setTimeout } from "node:timers/promises";
import {
  CancellationToken,
  createMessageConnection,
  ProgressType,
  StreamMessageReader,
  StreamMessageWriter,
  type MessageConnection,
} from "vscode-jsonrpc/node";
import type { Notifications, ProgressValue, Requests } from "../protocol.generated";

export type Method = keyof Requests;
export type Params<M extends Method> = Requests[M]["params"];
export type Result<M extends Method> = Requests[M]["result"];

export interface CallOptions {
  cancel?: CancellationToken;
  onProgress?: (value: ProgressValue) => void;
}

/** The connection ended before the daemon replied. */
export class Disconnected extends Error {}

const progressType = new ProgressType<ProgressValue>();

/** One run of `belay stdio`. */
export class Session {
  /** Says why the session ended, once it has. */
  readonly ended: Promise<string>;
  private readonly child: ChildProcessWithoutNullStreams;
  private readonly connection: MessageConnection;
  private readonly calls = new Set<Promise<unknown>>();
  private handled = 0;
  private complaint = "";

  constructor(program: string, args: string[], onStderr: (line: string) => void) {
    // The daemon outlives this window, and must not hold on to its workspace.
    this.child = spawn(program, args, { cwd: homedir(), windowsHide: true });
    createInterface(this.child.stderr).on("line", (line) => {
      this.complaint = line || this.complaint;
      onStderr(line);
    });
    const [reader, writer] = [new StreamMessageReader(this.child.stdout), new StreamMessageWriter(this.child.stdin)];
    this.connection = createMessageConnection(reader, writer, undefined, {
      messageStrategy: {
        handleMessage: (message, next) => {
          this.handled++;
          return next(message);
        },
      },
    });
    reader.onError(() => this.close(`${program} does not speak Belay's protocol.`));
    this.connection.listen();
    this.ended = this.end(program);
  }

  async call<M extends Method>(method: M, params: Params<M>, options: CallOptions = {}): Promise<Result<M>> {
    const call = this.send(method, params, options);
    this.calls.add(call);
    try {
      return (await call) as Result<M>;
    } catch (error) {
      // A write can fail just before the process is seen to end.
      const lost = !isDaemonError(error) && (await Promise.race([this.ended, setTimeout(2000, "", { ref: false })]));
      throw lost ? new Disconnected("The connection to Belay's daemon was lost.") : error;
    } finally {
      this.calls.delete(call);
    }
  }

  notify(method: keyof Notifications): void {
    // A dead process is reported through `ended`.
    Promise.resolve()
      .then(() => this.connection.sendNotification(method, {}))
      .catch(() => undefined);
  }

  on<N extends keyof Notifications>(method: N, handler: (params: Notifications[N]) => void): void {
    this.connection.onNotification(method, handler);
  }

  /** Closes the session once its calls have been answered. */
  async retire(): Promise<void> {
    await Promise.allSettled(this.calls);
    this.close();
  }

  close(reason = ""): void {
    this.complaint ||= reason;
    this.child.kill();
  }

  private async send(method: Method, params: object, { cancel, onProgress }: CallOptions): Promise<unknown> {
    const token = onProgress && randomUUID();
    const listener = token && this.connection.onProgress(progressType, token, onProgress);
    try {
      return await this.connection.sendRequest(method, { ...params, token }, cancel ?? CancellationToken.None);
    } finally {
      listener?.dispose();
    }
  }

  private async end(program: string): Promise<string> {
    const exit = await new Promise<string>((resolve) => {
      this.child.on("error", (error) => resolve(`Could not run ${program}: ${error.message}.`));
      this.child.on("close", (code, signal) => resolve(`${program} ended with ${signal ?? `status ${code ?? 0}`}.`));
    });
    await this.drain();
    this.connection.dispose();
    return this.complaint || exit;
  }

  /** The library hands out one message in each turn of the event loop, so the last replies outlast the process. */
  private async drain(): Promise<void> {
    for (let quiet = 0; quiet < 10;) {
      const before = this.handled;
      await setImmediate();
      quiet = this.handled === before ? quiet + 1 : 0;
    }
  }
}

/** The library gives its own failures codes too: small positive ones, and those of the range kept for transports. */
function isDaemonError(error: unknown): boolean {
  const { code } = error as { code?: unknown };
  return typeof code === "number" && code <= 0 && (code < -32099 || code > -32096);
}
