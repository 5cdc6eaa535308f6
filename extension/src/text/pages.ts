// The daemon's answers to doctor, status and usage, as Markdown.
import type { Check, Status, TeamStatus, UsageReport, UsageRow } from "../protocol.generated";
import { markdown } from "./escape";
import { table } from "./table";
import { cause, clock, cost, count, dollars, plural, spend, targetState } from "./words";

const verdicts = { ok: "✓ ok", warn: "**⚠ warning**", fail: "**✗ failed**", skip: "skipped" };

export function doctorSummary(checks: Check[]): string {
  const total = (status: Check["status"]) => checks.filter((check) => check.status === status).length;
  return `${total("ok")} passed, ${total("fail")} failed, ${plural(total("warn"), "warning")}`;
}

export function doctorPage(checks: Check[]): string {
  const findings = checks.filter(({ status }) => status === "fail" || status === "warn");
  return page(
    "# Belay Doctor",
    `${doctorSummary(checks)}.`,
    findings.length > 0 && "## What to do",
    ...findings.toSorted((a, b) => a.status.localeCompare(b.status)).map(finding),
    ...[...new Set(checks.map(({ target }) => target))].map((target) =>
      section(
        target ? markdown(target) : "Belay",
        ["Check", "Result", "Detail"],
        checks
          .filter((check) => check.target === target)
          .map(({ name, status, detail }) => [
            markdown(name),
            verdicts[status].replace(" ", "&nbsp;"),
            markdown(detail),
          ]),
      ),
    ),
  );
}

function finding({ target, name, status, detail, fix }: Check): string {
  const place = markdown([target, name].filter(Boolean).join(", "));
  return `- ${verdicts[status]} (${place}): ${markdown(detail)}${fix && `  \n  ${linked(fix)}`}`;
}

/** Escapes a fix, but keeps its status and key pages clickable. A link shows its whole address. */
function linked(text: string): string {
  const pieces = text.split(/(https:\/\/[\w./-]*[\w/])(?=[.,)]?(?:\s|$))/);
  return pieces
    .map((piece, i) => (i % 2 ? `<${piece}>` : piece.replace(/\S.*\S|\S/s, (words) => markdown(words))))
    .join("");
}

export function statusPage(status: Status): string {
  const { server, gateway, targets, requests, routes } = status;
  const budgets = [...status.budgets, { ...status.fullBudget, session: "any other" }];
  return page(
    "# Belay Status",
    markdown(`Version ${server.version ?? "unknown"}, process ${server.pid ?? 0}, as of ${clock(Date.now())}.`),
    markdown(gateway.error ?? `Agents connect to ${gateway.url}. Spent today: ${spend(status.spend)}.`),
    ...(status.problems ?? []).map(({ message }) => `> ⚠ ${markdown(message)}`),
    section(
      "Routes",
      ["Route", "Models, in order"],
      routes.map(({ name, targets }) => cells(name, targets.join(" → "))),
    ),
    section(
      "Targets",
      ["Target", "Health", "Running:", "Queued:", "Latest failure"],
      targets.map((one) =>
        cells(
          one.target,
          targetState(one) + until(one),
          count(one.running),
          count(one.queued),
          one.class ? `${cause(one.class)}: ${one.message ?? ""}` : "",
        ),
      ),
    ),
    section(
      "Live requests",
      ["Since", "Client", "Route", "Target", "Doing"],
      requests.map((one) =>
        cells(
          clock(one.since),
          one.client ?? "",
          one.route,
          one.target ?? "",
          one.waiting ? `Waiting${until(one)}` : `Attempt ${one.attempt}`,
        ),
      ),
    ),
    section(
      "Retries left",
      ["Session", "This minute:", "This hour:", "In all:"],
      budgets.map(({ session = "", minute, hour, total }) => cells(session, ...[minute, hour, total].map(count))),
    ),
    teamSection(status.team),
  );
}

export function usagePage(usage: UsageReport, days: number): string {
  const { total } = usage;
  const rows = (title: string, first: string, list: UsageRow[]) =>
    section(
      title,
      [first, "Requests:", "Rescued:", "Failed:", "Input:", "Cached:", "Output:", "Cost:", "On failed attempts:"],
      list.map(usageCells),
    );
  return page(
    "# Belay Usage",
    markdown(
      `In the last ${days} days: ${plural(total.requests, "request")}, ${count(total.rescued)} rescued, ${count(total.failed)} failed. Cost: ${cost(total.spent)}.`,
    ),
    total.spent.estimated > 0 && markdown("~ marks a cost with estimated tokens, as of a broken stream."),
    total.spent.unpriced > 0 && markdown("+ marks a cost that leaves out models whose price is unknown."),
    rows("By day", "Day", usage.days.toReversed()),
    rows("By route", "Route", usage.routes),
    rows("By target", "Target", usage.targets),
    rows("By session", "Session", usage.sessions),
    teamSection(usage.team),
  );
}

function usageCells({ name, requests, rescued, failed, spent, wasted }: UsageRow): string[] {
  const counts = [requests, rescued, failed, spent.input + spent.cacheWrite, spent.cacheRead, spent.output];
  return cells(name, ...counts.map(count), cost(spent), cost(wasted));
}

function teamSection(team?: TeamStatus): string | false {
  if (!team) return false;
  if (!team.connected) return `## Team\n\n${markdown(`Sharing is suspended. ${team.error ?? ""}`)}`;
  return section(
    "Team",
    ["Key of", "Machines:", "Running:", "Calls today:", "Spent today:"],
    team.keys.map((key) =>
      cells(key.provider, ...[key.members, key.running, key.callsToday].map(count), dollars(key.spentToday)),
    ),
  );
}

function until({ until }: { until?: string }): string {
  return until ? ` until ${clock(until)}` : "";
}

function cells(...texts: string[]): string[] {
  return texts.map((text) => markdown(text, 400));
}

function section(title: string, headings: string[], rows: string[][]): string | false {
  return rows.length > 0 && `## ${title}\n\n${table(headings, rows)}`;
}

function page(...blocks: (string | false)[]): string {
  return `${blocks.filter(Boolean).join("\n\n")}\n`;
}
