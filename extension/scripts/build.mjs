// Builds in place, for `code --extensionDevelopmentPath=.`
import path from "node:path";
import { buildDaemon, bundle, root } from "./project.mjs";

await Promise.all([bundle(path.join(root, "extension/dist")), buildDaemon(path.join(root, "extension/bin"))]);
