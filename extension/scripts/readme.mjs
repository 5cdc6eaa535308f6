import { readFileSync } from "node:fs";
import path from "node:path";

const relativeLink = /(!?)\[([^\][]*)\]\((?!\w+:|#)([^)\s]+)\)/g;

/**
 * Makes a README stand alone, for a package that has no public repository to link to:
 * pictures are embedded, and links to other files become their text.
 * @param {string} markdown
 * @param {string} folder
 */
export function standAlone(markdown, folder) {
  return markdown.replace(relativeLink, (_, picture, text, file) => {
    if (!picture) return text;
    const type = path.extname(file).slice(1).replace("jpg", "jpeg");
    return `![${text}](data:image/${type};base64,${readFileSync(path.join(folder, file), "base64")})`;
  });
}
