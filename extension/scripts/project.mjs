// What the scripts share: the targets, and how each half of the product is built.
import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import esbuild from "esbuild";

export const root = fileURLToPath(new URL("../..", import.meta.url));

/** @type {{ name: string, version: string } & Record<string, unknown>} */
export const manifest = JSON.parse(readFileSync(path.join(root, "package.json"), "utf8"));

export const targets = ["linux", "alpine", "darwin", "win32"].flatMap((os) => [`${os}-x64`, `${os}-arm64`]);

/** The Marketplace's name for this machine. */
export function hostTarget() {
  const { header } = /** @type {{ header: { glibcVersionRuntime?: string } }} */ (process.report.getReport());
  const musl = process.platform === "linux" && !header.glibcVersionRuntime;
  const target = `${musl ? "alpine" : process.platform}-${process.arch}`;
  if (!targets.includes(target)) throw new Error(`Belay is not built for ${target}, only for ${targets.join(", ")}.`);
  return target;
}

/**
 * Builds the daemon into a folder, and returns the program's path.
 * @param {string} folder
 */
export async function buildDaemon(folder, target = hostTarget(), version = manifest.version) {
  const [os = "", arch] = target.split("-");
  const GOOS = { alpine: "linux", win32: "windows" }[os] ?? os;
  const GOARCH = arch === "x64" ? "amd64" : arch;
  const program = path.join(folder, GOOS === "windows" ? "belay.exe" : "belay");
  const ldflags = `-s -w -X github.com/belay-llm/belay/daemon/internal/platform/version.String=${version}`;
  await promisify(execFile)("go", ["build", "-trimpath", "-ldflags", ldflags, "-o", program, "./daemon/cmd/belay"], {
    cwd: root,
    env: { ...process.env, CGO_ENABLED: "0", GOOS, GOARCH },
  });
  return program;
}

/**
 * Bundles the extension and its webview into a folder, and returns the npm packages that went in.
 * @param {string} outdir
 */
export async function bundle(outdir) {
  const common = { absWorkingDir: root, outdir, bundle: true, minify: true, target: "es2023" };
  const results = await Promise.all([
    esbuild.build({
      ...common,
      entryPoints: ["extension/src/extension.ts"],
      platform: "node",
      external: ["vscode"],
      keepNames: true,
      metafile: true,
    }),
    esbuild.build({ ...common, entryPoints: { activity: "extension/webview/main.tsx" }, metafile: true }),
  ]);
  const inputs = results.flatMap((result) => Object.keys(result.metafile.inputs));
  return [...new Set(inputs.flatMap((input) => /node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(input)?.[1] ?? []))];
}
