import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { ViewCommand } from "../src/activity/messages";
import { run } from "./host";

export type Tone = "good" | "bad" | "wait" | "busy" | "muted";

const circle = "M8 1.75a6.25 6.25 0 1 0 0 12.5 6.25 6.25 0 0 0 0-12.5z";

const shapes = {
  check: `${circle}M5.25 8.25l2 2 3.5-4`,
  cross: `${circle}M5.75 5.75l4.5 4.5m0-4.5l-4.5 4.5`,
  clock: `${circle}M8 4.5V8l2.25 1.5`,
  stop: `${circle}M3.6 12.4l8.8-8.8`,
  shield: "M8 1.5l5.25 2v4c0 3.25-2.1 5.6-5.25 7-3.15-1.4-5.25-3.75-5.25-7v-4zM5.5 8l1.9 1.9 3.1-3.65",
  spinner: "M8 1.75A6.25 6.25 0 1 1 1.75 8",
  chevron: "M6 4l4 4-4 4",
};

export type Shape = keyof typeof shapes;

/** Always beside words that say the same. */
export function Icon({ shape, tone }: { shape: Shape; tone: Tone }) {
  return (
    <svg class={`icon ${shape} ${tone}`} viewBox="0 0 16 16" aria-hidden="true">
      <path d={shapes[shape]} />
    </svg>
  );
}

interface ActionProps {
  command: ViewCommand;
  argument?: string;
  look?: "primary" | "secondary" | "link";
  /** For screen readers, where the text alone does not say what is acted on. */
  label?: string;
  children: ComponentChildren;
}

export function Action({ command, argument, look = "secondary", label, children }: ActionProps) {
  const button = useRef<HTMLButtonElement>(null);
  // A button often goes because it was pressed, and the keyboard must not go with it.
  useLayoutEffect(() => {
    const element = button.current;
    return () => {
      if (element !== document.activeElement) return;
      const row = element?.closest<HTMLElement>(".request, .target");
      (row?.querySelector<HTMLElement>(".summary") ?? row)?.focus();
    };
  }, []);
  return (
    <button ref={button} type="button" class={look} aria-label={label} onClick={() => run(command, argument)}>
      {children}
    </button>
  );
}

export function Section(props: { title: string; extra?: ComponentChildren; children: ComponentChildren }) {
  return (
    <section aria-label={props.title}>
      <header>
        <h2>{props.title}</h2>
        {props.extra}
      </header>
      {props.children}
    </section>
  );
}
