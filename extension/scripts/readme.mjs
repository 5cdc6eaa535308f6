const toManual = /\]\(\.\.\/docs\//g;
const picture = /^!\[.*\n\n?/gm;
const relativeLink = /\[([^\][]*)\]\((?!\w+:|#)[^)\s]+\)/g;

/**
 * The extension's page, as it stands at the root of a package. The editor shows only pictures and links that are on
 * the web, so a package with no public repository has none, and its page sends the reader to Open Manual.
 * @param {string} markdown
 * @param {boolean} hasRepository
 */
export function marketplacePage(markdown, hasRepository) {
  return hasRepository
    ? markdown.replace(toManual, "](docs/")
    : markdown.replace(picture, "").replace(relativeLink, "$1");
}
