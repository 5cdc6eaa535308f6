// One editor serves every scenario, in this order: the first sets Belay up for the rest.
import { afterAll, afterEach, beforeAll, describe } from "vitest";
import { Rig } from "./rig/rig";
import { activity } from "./scenarios/activity";
import { diagnosis } from "./scenarios/diagnosis";
import { firstRun } from "./scenarios/firstRun";
import { languageModels } from "./scenarios/languageModels";
import { noWindow } from "./scenarios/noWindow";
import { retries } from "./scenarios/retries";
import { robustness } from "./scenarios/robustness";
import { routes } from "./scenarios/routes";
import { setUp } from "./scenarios/setUp";
import { windows } from "./scenarios/windows";

const rig = new Rig();
let failed = false;

beforeAll(() => rig.start());

afterEach(async ({ task }) => {
  if (task.result?.state === "fail") {
    failed = true;
    if (rig.window.page.isClosed()) return;
    await rig.window.page.screenshot({ path: rig.machine.path(`failed/${task.name.slice(0, 30)}.png`) });
    await rig.window.page.keyboard.press("Escape");
  }
  rig.provider.reset();
  if (rig.window.page.isClosed()) return;
  await rig.window.restPointer();
  await rig.belay("reset");
  await rig.window.command("Notifications: Clear All Notifications");
});

afterAll(() => rig.stop(failed));

describe("first run", () => firstRun(rig));
describe("Set Up", () => setUp(rig));
describe("language models", () => languageModels(rig));
describe("retries", () => retries(rig));
describe("the Activity view", () => activity(rig));
describe("the Routes view", () => routes(rig));
describe("diagnosis", () => diagnosis(rig));
describe("several windows", () => windows(rig));
describe("robustness", () => robustness(rig));
describe("with no window", () => noWindow(rig));
