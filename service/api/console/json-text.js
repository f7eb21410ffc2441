// Works on JSON as text. JSON.parse rounds long numbers, and a result must keep every digit.

const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|[{}[\],:]|[^\s{}[\],:"]+/g;

/** @param {string} token */
const nesting = (token) => Number("{[".includes(token)) - Number("}]".includes(token));

/** @param {string[]} tokens */
function indent(tokens) {
  let depth = 0;
  return tokens
    .map((token, index) => {
      const previous = tokens[index - 1] ?? ":";
      const opened = nesting(previous) > 0;
      const closes = nesting(token) < 0;
      depth += Number(opened) - Number(closes);
      const breaks = previous === "," || opened !== closes;
      return (breaks ? `\n${"  ".repeat(depth)}` : "") + (token === ":" ? ": " : token);
    })
    .join("");
}

/** A member of the envelope's `data`, indented. Undefined if there is none.
 * @param {string} envelope @param {string} name */
export function memberText(envelope, name) {
  const tokens = envelope.match(TOKEN) ?? [];
  let depth = 0;
  let start = 0;
  for (const [index, token] of tokens.entries()) {
    depth += nesting(token);
    if (start && depth === 2) return indent(tokens.slice(start, index + 1));
    if (depth === 2 && token === ":" && tokens[index - 1] === `"${name}"`) start = index + 1;
  }
  return undefined;
}

/** The fields as JSON, and with them one member whose value is written as it was typed.
 * Throws a SyntaxError unless that is one JSON value.
 * @param {object} fields @param {string} name @param {string} source */
export function withVerbatim(fields, name, source) {
  JSON.parse(source);
  const others = JSON.stringify(fields).slice(1, -1);
  return `{${others}${others && ","}"${name}":${source}}`;
}
