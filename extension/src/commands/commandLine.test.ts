import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { afterEach, beforeEach, expect, test } from "vitest";
import { bundledProgram, locateProgram, runnableCopy, type Installation } from "../daemon/program";
import { commandPlace, installCopy, isForeign, refreshCopy } from "./commandLine";

let home: string;
let file: string;

beforeEach(() => {
  home = mkdtempSync(path.join(tmpdir(), "belay-"));
  file = commandPlace(home, {}).file;
});
afterEach(() => rmSync(home, { recursive: true }));

function release(version: string): Installation {
  const installation = {
    extensionFolder: path.join(home, version),
    storageFolder: path.join(home, "storage"),
    version,
  };
  mkdirSync(path.dirname(bundledProgram(installation)), { recursive: true });
  writeFileSync(bundledProgram(installation), version);
  return installation;
}

test("the command goes into a folder of the user's that is on the PATH, if there is one", () => {
  const bin = path.join(home, "bin");
  expect(commandPlace(home, { PATH: `/usr/bin${path.delimiter}${bin}${path.sep}` })).toEqual({
    file: path.join(bin, path.basename(file)),
    onPath: true,
  });
  expect(commandPlace(home, { PATH: "/usr/bin" }).onPath).toBe(false);
});

test("the copy follows updates, and never goes back", async () => {
  await installCopy(release("0.9.0"), file);
  await refreshCopy(release("0.10.0"));
  await refreshCopy(release("0.9.0"));
  expect(readFileSync(file, "utf8")).toBe("0.10.0");
  expect(readdirSync(path.dirname(file))).toEqual([path.basename(file)]);
  expect(await isForeign(release("0.10.0"), file)).toBe(false);
});

test("a release replaces its own candidate", async () => {
  await installCopy(release("1.0.0-rc.1"), file);
  await refreshCopy(release("1.0.0"));
  expect(readFileSync(file, "utf8")).toBe("1.0.0");
});

test("a program of the user's own is left alone", async () => {
  await installCopy(release("0.1.0"), file);
  writeFileSync(file, "built by hand");
  await refreshCopy(release("0.2.0"));
  expect(readFileSync(file, "utf8")).toBe("built by hand");
  expect(await isForeign(release("0.2.0"), file)).toBe(true);
});

test("the copy that Windows runs replaces that of the release before", async () => {
  await runnableCopy(release("0.1.0"));
  expect(readFileSync(await runnableCopy(release("0.2.0")), "utf8")).toBe("0.2.0");
  expect(readdirSync(path.join(home, "storage/bin"))).toEqual(["0.2.0"]);
});

test("belay.path must be absolute, since a relative one could name a repository's file", async () => {
  const relative = path.relative(".", process.execPath);
  await expect(locateProgram(release("0.1.0"), relative)).rejects.toThrow("must be the full path");
  expect(await locateProgram(release("0.1.0"), ` ${process.execPath} `)).toBe(process.execPath);
});
