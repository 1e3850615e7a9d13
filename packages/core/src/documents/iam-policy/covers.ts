/** Whether one IAM pattern matches every text that another does. */

/** A policy variable, with its default if it has one, or else any one character. */
const TOKEN = /\$\{(?:\$|[^{}'$]*(?:'[^{}'$]*' *)?)\}|./gsu;

const tokensOf = (pattern: string): string[] => pattern.match(TOKEN) ?? [];
const hasAnyLength = (token: string) => token === "*" || token.startsWith("${");

/** `*?` and `?*` both mean one character or more, wherever in the stretch that one is found. */
function spreadStars(tokens: string[]): string[] {
  const spread = [...tokens];
  const spreadFrom = (at: number, step: number) => {
    if (spread[at] === "?" && spread[at - step]?.startsWith("*")) spread[at] = "*?*";
  };
  for (let at = 0; at < spread.length; at++) spreadFrom(at, 1);
  for (let at = spread.length - 1; at >= 0; at--) spreadFrom(at, -1);
  return spread.flatMap((token) => (token === "*?*" ? [...token] : token));
}

/** Matches `inner` as if it were text, in which only a `*` can take a `*`. It goes back no further than the last `*`. */
function tokensCover(outerTokens: string[], inner: string[]): boolean {
  const outer = spreadStars(outerTokens);
  let at = 0;
  let retry: { at: number; read: number } | undefined;
  for (let read = 0; read < inner.length; ) {
    const token = inner[read] ?? "";
    if (outer[at] === "*") {
      retry = { at: ++at, read };
    } else if (outer[at] === "?" ? !hasAnyLength(token) : outer[at] === token) {
      at++;
      read++;
    } else if (retry) {
      at = retry.at;
      read = ++retry.read;
    } else {
      return false;
    }
  }
  return outer.slice(at).every((token) => token === "*");
}

/** `*` is any text and `?` any one character. A variable in `inner` counts as `*`, unless `outer` has the same there. */
export const covers = (outer: string, inner: string): boolean => tokensCover(tokensOf(outer), tokensOf(inner));

export const actionCovers = (outer: string, inner: string): boolean => covers(outer.toLowerCase(), inner.toLowerCase());

/** The six parts of an ARN. The last keeps its colons, and a colon inside a variable divides nothing. */
function arnParts(pattern: string): string[][] | undefined {
  const parts: string[][] = [[]];
  const tokens = tokensOf(pattern);
  for (const [at, token] of tokens.entries()) {
    // Where IAM would end a variable that is not well formed cannot be told.
    if (token === "$" && tokens[at + 1] === "{") return undefined;
    if (token === ":" && parts.length < 6) parts.push([]);
    else parts.at(-1)?.push(token);
  }
  return parts.length === 6 ? parts : undefined;
}

/** Part by part, so that a `*` for the region never stands for an account too. */
export function resourceCovers(outer: string, inner: string): boolean {
  if (outer === "*") return true;
  const [wide, narrow] = [arnParts(outer), arnParts(inner)];
  return Boolean(wide && narrow && wide.every((part, index) => tokensCover(part, narrow[index] ?? [])));
}
