import type { Monitor } from "./activity/monitor";
import type { ActivityView } from "./activity/view";
import type { Pages } from "./commands/pages";
import type { Daemon } from "./daemon/daemon";
import type { Installation } from "./daemon/program";
import type { KeptKeys } from "./keptKeys";
import type { Log } from "./log";
import type { RoutesView } from "./routes/view";

/** What commands work with. */
export interface Services {
  activity: ActivityView;
  daemon: Daemon;
  installation: Installation;
  keys: KeptKeys;
  log: Log;
  monitor: Monitor;
  pages: Pages;
  routes: RoutesView;
}
