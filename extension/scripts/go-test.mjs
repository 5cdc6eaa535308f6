// Runs the Go tests, with the race detector wherever its C compiler exists.
import { execFileSync, spawnSync } from "node:child_process";
import { root } from "./project.mjs";

const [cgo, compiler = ""] = execFileSync("go", ["env", "CGO_ENABLED", "CC"], { encoding: "utf8" }).split(/\r?\n/);
const race = cgo === "1" && spawnSync(`${compiler} --version`, { shell: true }).status === 0;
if (!race) console.log("Testing without the race detector, which needs cgo and a C compiler.");

const { status } = spawnSync("go", ["test", ...(race ? ["-race"] : []), "./..."], { cwd: root, stdio: "inherit" });
process.exit(status ?? 1);
