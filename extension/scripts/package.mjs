// Builds VSIX files: npm run package -- [--all | --target NAME] [--repository URL] [--out FOLDER]
import { cp, mkdir, mkdtemp, readFile, rm, stat, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import { parseArgs } from "node:util";
import { createVSIX } from "@vscode/vsce";
import { notices } from "./notices.mjs";
import { buildDaemon, bundle, hostTarget, manifest, root, targets } from "./project.mjs";
import { marketplacePage } from "./readme.mjs";

const sizeLimit = 10_000_000;

const { values: options } = parseArgs({
  options: {
    all: { type: "boolean" },
    target: { type: "string" },
    repository: { type: "string" },
    out: { type: "string", default: path.join(root, "dist") },
  },
});

/**
 * Lays out exactly what one package holds, so that nothing else can slip in.
 * @param {string} folder
 * @param {string} target
 */
async function stage(folder, target) {
  const { repository } = options;
  const program = await buildDaemon(path.join(folder, "extension/bin"), target);
  const packages = await bundle(path.join(folder, "extension/dist"));
  const page = await readFile(path.join(root, "extension/README.md"), "utf8");
  const written = {
    "README.md": marketplacePage(page, repository !== undefined),
    "ThirdPartyNotices.txt": notices(program, packages),
    ".vscodeignore": "",
    "package.json": JSON.stringify({ ...manifest, repository, scripts: {}, devDependencies: {} }, null, 2),
  };
  for (const [name, text] of Object.entries(written)) await writeFile(path.join(folder, name), text);
  for (const name of ["LICENSE", "docs", "extension/media"]) {
    await cp(path.join(root, name), path.join(folder, name), { recursive: true });
  }
}

/** @param {string} target */
async function pack(target) {
  if (!targets.includes(target)) throw new Error(`There is no target ${target}. Choose from ${targets.join(", ")}.`);
  const folder = await mkdtemp(path.join(tmpdir(), "belay-package-"));
  const packagePath = path.resolve(options.out, `${manifest.name}-${manifest.version}-${target}.vsix`);
  try {
    await stage(folder, target);
    await createVSIX({
      cwd: folder,
      packagePath,
      target,
      dependencies: false,
      allowMissingRepository: true,
      rewriteRelativeLinks: options.repository !== undefined,
    });
  } finally {
    await rm(folder, { recursive: true });
  }
  const { size } = await stat(packagePath);
  if (size >= sizeLimit) {
    await rm(packagePath);
    throw new Error(`The package for ${target} has ${size} bytes, and must stay under ${sizeLimit}.`);
  }
}

try {
  await mkdir(options.out, { recursive: true });
  for (const target of options.all ? targets : [options.target ?? hostTarget()]) await pack(target);
} catch (error) {
  console.error(error instanceof Error ? error.message : error);
  process.exitCode = 1;
}
