/** A Markdown table of cells that are already escaped. A heading that ends in ":" aligns its column right. */
export function table(headings: string[], rows: string[][]): string {
  const rule = headings.map((heading) => (heading.endsWith(":") ? "--:" : ":--"));
  const titles = headings.map((heading) => heading.replace(/:$/, ""));
  return [titles, rule, ...rows].map((cells) => `| ${cells.join(" | ")} |`).join("\n");
}
