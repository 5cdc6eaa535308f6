import { randomUUID } from "node:crypto";
import { constants } from "node:fs";
import { access, chmod, copyFile, mkdir, readdir, rename, rm } from "node:fs/promises";
import { homedir } from "node:os";
import path from "node:path";

export const programName = process.platform === "win32" ? "belay.exe" : "belay";

export interface Installation {
  extensionFolder: string;
  storageFolder: string;
  version: string;
}

export function bundledProgram({ extensionFolder }: Installation): string {
  return path.join(extensionFolder, "extension", "bin", programName);
}

/** The program to run: the one that belay.path names, else the one in the package. */
export async function locateProgram(installation: Installation, setting: string): Promise<string> {
  if (setting.trim()) return namedProgram(setting.trim());
  const bundled = bundledProgram(installation);
  if (!(await allows(bundled, constants.F_OK))) {
    throw new Error(
      `This package of Belay has no program for ${process.platform}-${process.arch}. Install the one that does, or set belay.path.`,
    );
  }
  if (process.platform === "win32") return runnableCopy(installation);
  // A package that was built on Windows carries no modes.
  if (!(await allows(bundled, constants.X_OK))) await chmod(bundled, 0o755);
  return bundled;
}

async function namedProgram(setting: string): Promise<string> {
  const program = setting.replace(/^~(?=[/\\])/, () => homedir());
  if (path.isAbsolute(program) && (await allows(program, constants.X_OK))) return program;
  throw new Error(
    `The setting belay.path must be the full path of a program, and ${setting} is not. Mend or clear it.`,
  );
}

/** On Windows a running program locks its folder, which would keep the editor from updating the extension. */
export async function runnableCopy(installation: Installation): Promise<string> {
  const copies = path.join(installation.storageFolder, "bin");
  const copy = path.join(copies, installation.version, programName);
  if (await allows(copy, constants.F_OK)) return copy;
  await placeProgram(bundledProgram(installation), copy);
  for (const version of await readdir(copies)) {
    // One that still runs stays until the next update.
    if (version !== installation.version) await remove(path.join(copies, version));
  }
  return copy;
}

/** Copies a program so that nobody runs half of it, even over one that is running. */
export async function placeProgram(from: string, to: string): Promise<void> {
  const [draft, displaced] = [`${to}.${randomUUID()}`, `${to}.old`];
  await mkdir(path.dirname(to), { recursive: true });
  try {
    await copyFile(from, draft);
    await chmod(draft, 0o755);
    // Windows lets a running program be renamed, but not replaced.
    if (process.platform === "win32") await rename(to, displaced).catch(() => undefined);
    await rename(draft, to);
  } finally {
    await remove(draft);
    if (process.platform === "win32") await remove(displaced);
  }
}

function remove(file: string): Promise<void> {
  return rm(file, { recursive: true, force: true }).catch(() => undefined);
}

function allows(file: string, mode: number): Promise<boolean> {
  return access(file, mode).then(
    () => true,
    () => false,
  );
}
