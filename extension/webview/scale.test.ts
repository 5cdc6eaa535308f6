import { expect, test } from "vitest";
import { timelineOf } from "../src/activity/timeline";
import { at, origin } from "../test/fixtures";
import { scaleOf, ticks } from "./scale";

test("the scale holds still while a wait fills", () => {
  const waiting = timelineOf([at(0, "calling"), at(1000, "retrying", { waitMs: 3000 })]);
  for (const now of [origin + 1000, origin + 3999]) {
    expect(scaleOf(waiting, now).place(origin + 1000, origin + 4000)).toEqual({ left: "25.000%", width: "75.000%" });
  }
});

test("ticks are few and round", () => {
  expect([1, 2300, 61_000, 270_000].map(ticks)).toEqual([
    [0],
    [0, 500, 1000, 1500, 2000],
    [0, 20_000, 40_000],
    [0, 60_000, 120_000, 180_000],
  ]);
});
