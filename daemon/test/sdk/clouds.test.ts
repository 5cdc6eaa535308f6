// What Belay sends to Vertex AI and Bedrock, beside what the vendors' SDKs send for the same request.
// Each SDK is given made-up credentials outright, so that none looks for any.
import { AnthropicBedrockMantle } from "@anthropic-ai/bedrock-sdk";
import { AnthropicVertex, type ClientOptions } from "@anthropic-ai/vertex-sdk";
import { GoogleGenAI, type GoogleGenAIOptions } from "@google/genai";
import { createHash, createHmac } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer, type IncomingHttpHeaders } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { Stage, token } from "./stage";

interface Sent {
  url: string;
  headers: IncomingHttpHeaders;
  body: string;
}

const sdkVersion = "2026-10-21";
const accessToken = "made-up-access-token";
const aws = { AccessKeyId: "ASIAMADEUP", SecretAccessKey: "made/up+secret", SessionToken: "made-up-session" };
const authClient = {
  getRequestHeaders: () => Promise.resolve(new Headers({ authorization: `Bearer ${accessToken}` })),
};
const question = { max_tokens: 64, messages: [{ role: "user" as const, content: "Déjà vu?" }] };

const stage = new Stage();
const programs = mkdtempSync(join(tmpdir(), "belay-clouds-"));
const received: Sent[] = [];
let origin = "";

// It refuses every call for good, since only the calls matter.
const cloud = createServer((request, response) => {
  void text(request).then((body) => {
    received.push({ url: request.url ?? "", headers: request.headers, body });
    response.writeHead(400, { "content-type": "application/json" });
    response.end('{"error":{"code":"content_filter","message":"Blocked by the content filter."}}');
  });
});

/** Stands in for a cloud's command line, which answers only to the right arguments. */
function program(name: string, args: string, output: string): void {
  writeFileSync(join(programs, name), `#!/bin/sh\n[ "$*" = "${args}" ] && echo '${output}'\n`, { mode: 0o700 });
}

async function sentBy(call: () => Promise<unknown>): Promise<Sent> {
  received.length = 0;
  const outcome = await call().catch((error: unknown) => error);
  const [sent] = received;
  if (!sent) throw new Error("nothing was sent", { cause: outcome });
  return sent;
}

function sentByBelay(path: string, body: object, headers: Record<string, string> = {}): Promise<Sent> {
  const all = { "x-api-key": token, "anthropic-version": sdkVersion, ...headers };
  const request = { method: "POST", headers: all, body: JSON.stringify(body) };
  return sentBy(() => fetch(stage.gateway + path, request).then((response) => response.text()));
}

function essence({ url, headers, body }: Sent): object {
  // Vertex reads the version from the body. Anthropic's Go SDK leaves the header in as well, as Belay does.
  const version = url.includes("/publishers/") ? undefined : headers["anthropic-version"];
  const { "anthropic-beta": beta, "x-api-key": key, "x-goog-api-key": google } = headers;
  const authorization = headers.authorization?.replace(/\/\d{8}\//, "/DATE/").replace(/, SignedHeaders.*/, "");
  const session = headers["x-amz-security-token"];
  return { url, authorization, session, version, beta, key, google, body: JSON.parse(body) as unknown };
}

/** Checks a signature as AWS would. That it passes the SDK's shows it to be right. */
function signatureHolds({ url, headers, body }: Sent): boolean {
  const parts = /Credential=\w+\/(.*), SignedHeaders=(.*), Signature=(.*)/.exec(headers.authorization ?? "");
  const [, scope = "", names = "", signature] = parts ?? [];
  const hash = (data: string) => createHash("sha256").update(data).digest("hex");
  const signed = names.split(";").map((name) => `${name}:${String(headers[name])}\n`);
  const canonical = ["POST", url, "", signed.join(""), names, hash(body)].join("\n");
  const toSign = ["AWS4-HMAC-SHA256", headers["x-amz-date"], scope, hash(canonical)].join("\n");
  let key = Buffer.from(`AWS4${aws.SecretAccessKey}`);
  for (const part of [...scope.split("/"), toSign]) key = createHmac("sha256", key).update(part).digest();
  return key.toString("hex") === signature;
}

describe.skipIf(process.platform === "win32")("clouds", () => {
  beforeAll(async () => {
    await once(cloud.listen(0, "127.0.0.1"), "listening");
    origin = `http://127.0.0.1:${(cloud.address() as AddressInfo).port}`;
    program("gcloud", "auth print-access-token", accessToken);
    program("aws", "configure export-credentials --profile dev --format process", JSON.stringify(aws));
    const providers = {
      vertex: { baseUrl: origin, project: "acme", region: "us-east5" },
      bedrock: { baseUrl: `${origin}/anthropic`, awsProfile: "dev", region: "eu-west-1" },
    };
    await stage.start(providers, { PATH: programs });
  });

  afterAll(async () => {
    await stage.stop();
    cloud.close();
    rmSync(programs, { recursive: true });
  });

  const vertex = () =>
    new AnthropicVertex({
      baseURL: `${origin}/v1`,
      projectId: "acme",
      region: "us-east5",
      authClient: authClient as ClientOptions["authClient"],
    });

  test.each([true, false])("Claude on Vertex, streamed: %s", async (stream) => {
    const model = "claude-haiku-4-5@20251001";
    const headers = { "anthropic-beta": "context-management-2025-06-27" };
    const theirs = await sentBy(() => vertex().messages.create({ ...question, model, stream }, { headers }));
    const ours = await sentByBelay("/v1/messages", { ...question, model: `vertex/${model}`, stream }, headers);
    expect(essence(ours)).toEqual(essence(theirs));
  });

  test("a translated call names its version as Vertex does", async () => {
    const ours = await sentByBelay("/v1/chat/completions", { ...question, model: "vertex/claude-sonnet-4-6" });
    expect(JSON.parse(ours.body)).toMatchObject({ anthropic_version: "vertex-2023-10-16" });
  });

  test("counting tokens on Vertex", async () => {
    const [model, { messages }] = ["claude-sonnet-4-6", question];
    const theirs = await sentBy(() => vertex().messages.countTokens({ model, messages }));
    const ours = await sentByBelay("/v1/messages/count_tokens", { model: `vertex/${model}`, messages });
    expect(essence(ours)).toEqual(essence(theirs));
  });

  test.each([true, false])("Gemini on Vertex, streamed: %s", async (stream) => {
    const { models } = new GoogleGenAI({
      vertexai: true,
      project: "acme",
      location: "us-east5",
      googleAuthOptions: { authClient } as GoogleGenAIOptions["googleAuthOptions"],
      httpOptions: { baseUrl: origin, apiVersion: "v1" },
    });
    const call = { model: "gemini-2.5-flash", contents: "Déjà vu?", config: { maxOutputTokens: 64 } };
    const theirs = await sentBy(() => (stream ? models.generateContentStream(call) : models.generateContent(call)));
    const ours = await sentByBelay("/v1/chat/completions", { ...question, model: `vertex/${call.model}`, stream });
    expect(essence(ours)).toEqual(essence(theirs));
  });

  test("Claude on Bedrock, with a profile", async () => {
    const bedrock = new AnthropicBedrockMantle({
      baseURL: `${origin}/anthropic`,
      awsRegion: "eu-west-1",
      awsAccessKey: aws.AccessKeyId,
      awsSecretAccessKey: aws.SecretAccessKey,
      awsSessionToken: aws.SessionToken,
    });
    const model = "anthropic.claude-sonnet-4-6";
    const theirs = await sentBy(() => bedrock.messages.create({ ...question, model, stream: true }));
    const ours = await sentByBelay("/v1/messages", { ...question, model: `bedrock/${model}`, stream: true });
    expect(essence(ours)).toEqual(essence(theirs));
    expect([theirs, ours, { ...ours, body: "{}" }].map(signatureHolds)).toEqual([true, true, false]);
  });
});
