const relativeLink = /(?<!!)\[([^\][]*)\]\((?!\w+:|#)[^)\s]+\)/g;

/**
 * Turns links to other files into their text, for a package that has no public repository to link to.
 * Pictures stay, since the package holds them.
 * @param {string} markdown
 */
export function standAlone(markdown) {
  return markdown.replace(relativeLink, "$1");
}
