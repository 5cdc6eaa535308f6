import type { Timeline } from "../src/activity/timeline";

export interface Scale {
  /** The milliseconds that the whole width stands for. */
  span: number;
  /** Where a stretch of time lies, as CSS percentages. */
  place(start: number, end: number): { left: string; width: string };
}

/** A wait is drawn out to its due end from the start, so that the picture holds still while it fills. */
export function scaleOf({ start, end, steps }: Timeline, now: number): Scale {
  const span = Math.max((end ?? Math.max(now, steps.at(-1)?.due ?? 0)) - start, 1);
  const percent = (ms: number) => `${(Math.min(Math.max(ms / span, 0), 1) * 100).toFixed(3)}%`;
  return { span, place: (from, to) => ({ left: percent(from - start), width: percent(to - from) }) };
}

const roundTimes = [1, 2, 5, 10, 20, 50, 100, 200, 500].concat(
  [1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1800, 3600].map((seconds) => seconds * 1000),
);

/** At most five round times, leaving room after the last for its label. */
export function ticks(span: number): number[] {
  const step = roundTimes.find((time) => span / time <= 5) ?? Math.ceil(span / 5);
  return [0, 1, 2, 3, 4].map((index) => index * step).filter((time) => time < span * 0.88);
}
