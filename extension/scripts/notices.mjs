// The licences of what is compiled into a package, which ask to be passed on with it.
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import path from "node:path";
import { root } from "./project.mjs";

/** @param {string[]} args */
const go = (...args) => execFileSync("go", args, { cwd: root, encoding: "utf8" }).trim();

/**
 * @param {string} program a built daemon
 * @param {string[]} packages the bundled npm packages
 */
export function notices(program, packages) {
  const modules = [...go("version", "-m", program).matchAll(/^\tdep\t(\S+)/gm)].map(([, name = ""]) => name);
  const folders = go("list", "-m", "-f", "{{.Dir}}", ...modules).split(/\r?\n/);
  return [
    notice("Go", go("env", "GOROOT")),
    ...modules.map((name, index) => notice(name, folders[index] ?? "")),
    ...packages.map((name) => notice(name, path.join(root, "node_modules", name))),
  ].join("\n\n");
}

/**
 * @param {string} name
 * @param {string} folder
 */
function notice(name, folder) {
  const texts = readdirSync(folder, { withFileTypes: true })
    .filter((entry) => entry.isFile() && /^(licen[cs]e|notice|copying)/i.test(entry.name))
    .map((entry) => readFileSync(path.join(folder, entry.name), "utf8").trim());
  return [`===== ${name} =====`, ...texts].join("\n\n");
}
