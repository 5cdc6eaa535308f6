// Text from providers, agents and settings, made inert for each place that the editor would interpret it.
import { sentence } from "./words";

/** One line, without control characters or marks that reorder text. */
export function line(text: string, limit = Infinity): string {
  const flat = text.replace(/[\p{Cc}\p{Bidi_Control}\s]+/gu, " ").trim();
  return flat.length > limit ? `${flat.slice(0, limit - 1).replace(/\p{Surrogate}$/u, "")}…` : flat;
}

/** For notifications, progress and input boxes, which make `[text](command:…)` a link that runs. */
export function notice(text: string): string {
  return unlinked(sentence(line(text, 800)));
}

export function unlinked(text: string): string {
  return text.replaceAll("](", "] (");
}

/** For the status bar and pickers, which draw `$(name)` as an icon. */
export function label(text: string, limit = 200): string {
  return line(text, limit).replaceAll("$(", "$\u200b(");
}

export function markdown(text: string, limit = Infinity): string {
  return label(text, limit).replace(/[!-/:-@[-`{-~]/g, "\\$&");
}

/** A Markdown table of cells that are already escaped. */
export function table(headings: string[], rows: string[][]): string {
  return [headings, headings.map(() => ":--"), ...rows].map((cells) => `| ${cells.join(" | ")} |`).join("\n");
}

/** The words of a typed command. Quotes group; a backslash is an ordinary character, as in a Windows path. */
export function commandWords(command: string): string[] {
  const words = command.match(/(?:"[^"]*"|'[^']*'|\S)+/g) ?? [];
  return words.map((word) => word.replace(/"([^"]*)"|'([^']*)'/g, "$1$2"));
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
