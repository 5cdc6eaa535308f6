/**
 * The offset in settings.json of a dotted path, or of as much of it as is there.
 * Any run of its parts may be written as one key, as "belay.routes" and "gpt-4.1" are.
 */
export function locate(text: string, path: string): number {
  const keys = text.matchAll(/\/\/.*|\/\*[^]*?\*\/|"((?:[^"\\]|\\.)*)"(\s*:)?/g);
  let rest = `${path.replace(/\[\d+\]/g, "")}.`;
  let offset = 0;
  for (const { 1: name = "", 2: colon, index } of keys) {
    if (!colon || !rest.startsWith(`${name}.`)) continue;
    rest = rest.slice(name.length + 1);
    offset = index;
  }
  return offset;
}
