// Finds secrets by name and by shape. It learns nothing and replaces nothing.
import { everyMatch, match, NAME_HINTS, NAME_KINDS, regex, search, SHAPES, snakeCase, type Span } from "./rules";

const LONGEST_NAME = 200;
const MOST_NAMES = 20_000;
const [MOST_HARMLESS, LONGEST_HARMLESS] = [500, 4000];
const SHORTEST_KEY = 18; // Below this, every shape has a separator in it.

const isFilled = ([start, end]: Span) => start < end;
const isLiteral = (value: string) => !match("placeholder", value) && !match("mask", value);
const isNotWord = (value: string) => isLiteral(value) && !match("word", value);
const CHECKS: Record<string, (value: string) => unknown> = {
  none: Boolean,
  literal: isLiteral,
  not_word: isNotWord,
  credential: isCredential,
  basic: basicCredentials,
};

export class SecretSearch {
  private readonly kinds = new Map<string, string>();
  /** Texts with no secret of their own. An object that is passed on shows the same ones in each call. */
  private readonly harmless = new Set<string>();
  private readonly extra?: RegExp;

  /** The user's own `names` may hold `*` and `?`. */
  constructor(names: string[]) {
    const globs = names.map((name) =>
      name
        .replace(/[.+^${}()|\\]/g, "\\$&")
        .replaceAll("*", ".*")
        .replaceAll("?", "."),
    );
    if (globs.length) this.extra = new RegExp(`^(?:${globs.join("|").replaceAll("[!", "[^")})$`, "i");
  }

  /** How a name marks its value: one of the kinds in the rules, "plain" if it does not. */
  kind(name = ""): string {
    if (!name || name.length > LONGEST_NAME) return "plain";
    if (this.kinds.size > MOST_NAMES) this.kinds.clear();
    if (!this.kinds.has(name)) this.kinds.set(name, this.classify(name));
    return this.kinds.get(name)!;
  }

  /** Where the secrets are in a text that is held by a name of this kind. Spans may nest. */
  spans(text: string, kind: string): Span[] {
    const found = kind === "plain" ? [] : this.named(text, [0, text.length], kind);
    if (text.length < SHORTEST_KEY && !/[:= >\n]/.test(text)) return found;
    if (this.harmless.has(text)) return found.filter(isFilled);
    const byName = found.length;
    const lower = text.toLowerCase();
    for (const { pattern, check } of SHAPES.filter(({ hints }) => hints.some((hint) => lower.includes(hint)))) {
      for (const each of text.matchAll(regex(pattern, "gd"))) {
        if (CHECKS[check]!(each[1]!)) found.push(trimmed(text, each.indices![1]!));
      }
    }
    if (this.mayTell(lower) && /[:=]|--|<\//.test(text)) found.push(...this.pairs(text));
    if (this.mayTell(lower) && text.includes("\n")) found.push(...this.cells(text));
    if (found.length === byName) this.rememberAsHarmless(text);
    return found.filter(isFilled);
  }

  private rememberAsHarmless(text: string): void {
    if (this.harmless.size > MOST_HARMLESS) this.harmless.clear();
    if (text.length <= LONGEST_HARMLESS) this.harmless.add(text);
  }

  private mayTell(lower: string): boolean {
    return this.extra !== undefined || NAME_HINTS.some((hint) => lower.includes(hint));
  }

  private classify(name: string): string {
    if (!this.mayTell(name.toLowerCase())) return "plain";
    const snake = snakeCase(name);
    if (this.extra?.test(name) || this.extra?.test(snake)) return "strong";
    const kind = NAME_KINDS.find(({ pattern }) => regex(pattern).test(snake))?.kind ?? "plain";
    return kind === "weak" && match("strong_variable", name) ? "strong" : kind;
  }

  private named(text: string, whole: Span, kind: string): Span[] {
    const [start, end] = trimmed(text, whole);
    const value = text.slice(start, end);
    if (!value || match("mask", value)) return [];
    if (kind === "cookie" && value.replace(/=+$/, "").includes("=")) return this.cookies(value, start);
    if (kind === "weak" || kind === "cookie") return isCredential(value) ? [[start, end]] : [];
    const scheme = match("scheme", value)?.[0];
    if (scheme && (kind === "authorization" || scheme.length < value.length)) {
      const rest = value.slice(scheme.length);
      return rest && isLiteral(rest) ? [[start + scheme.length, end]] : [];
    }
    const isSecret = kind === "authorization" ? isNotWord(value) : kind === "strong" || !match("path", value);
    return isSecret ? [[start, end]] : [];
  }

  private cookies(text: string, offset: number): Span[] {
    return everyMatch("cookie", text).flatMap((cookie): Span[] => {
      const [name, value, [start, end]] = [cookie[1]!.toLowerCase(), cookie[2]!, cookie.indices![2]!];
      if (match("cookie_attribute", name) || !isLiteral(value)) return [];
      const isNamed = this.kind(cookie[1]) === "strong" || search("session_cookie", name);
      return isNamed || value.length >= 20 || isCredential(value) ? [[offset + start, offset + end]] : [];
    });
  }

  /** `name=value`, `"name": "value"`, `--name value` and `<name>value</name>`. */
  private *pairs(text: string): Generator<Span> {
    let done = 0;
    for (const pair of everyMatch("pair", text)) {
      const [kind, after] = [this.kind(pair[1]), pair.index + pair[0].length];
      const isNoPair = (pair[4] && !pair[1]!.startsWith("--")) || (pair[3] && text[pair.index - 1] !== "<");
      if (pair.index < done || isNoPair || kind === "plain") continue;
      const quoted = match("quoted", text, after);
      let span: Span | undefined;
      if (quoted) span = quoted.indices!.slice(1).find(Boolean);
      else if (kind === "weak") span = [after, after + (match("bare_weak", text, after)?.[0].length ?? 0)];
      else [span, done] = bareValue(text, pair, kind);
      for (const found of span && isLiteral(text.slice(...span)) ? this.named(text, span, kind) : []) {
        done = Math.max(done, found[1]);
        yield found;
      }
    }
  }

  /** The cells of CSV text that stand under a telling heading. */
  private *cells(text: string): Generator<Span> {
    const header = /^.{0,2000}(?=\r?\n)/.exec(text)?.[0] ?? "";
    const delimiter = [...",;\t|"].sort((one, other) => header.split(other).length - header.split(one).length)[0]!;
    const headings = header.split(delimiter).map((each) => each.replace(/^[\ufeff "]+|[ "]+$/g, ""));
    if (headings.length < 2 || !headings.every((each) => /^[\w .-]{0,60}$/.test(each))) return;
    const cells = new RegExp(`(?: ?"((?:[^"]|"")*)"|([^${delimiter}\\r\\n]*))([${delimiter}]|\\r?\\n|)`, "gd");
    cells.lastIndex = text.indexOf("\n") + 1;
    let column = 0;
    for (const cell of text.matchAll(cells)) {
      const [kind, span] = [this.kind(headings[column]), cell.indices![1] ?? cell.indices![2]!];
      if (kind !== "plain" && isLiteral(text.slice(...span))) yield* this.named(text, span, kind);
      column = cell[3] === delimiter ? column + 1 : 0;
    }
  }
}

/** An unquoted value, unless it is prose or code, and how far the text was read. */
function bareValue(text: string, pair: RegExpExecArray, kind: string): [Span | undefined, number] {
  const start = pair.index + pair[0].length;
  const upTo = (name: Parameters<typeof search>[0], from = start) => search(name, text, from)?.index ?? text.length;
  const scheme = match("scheme", text, start);
  if (kind === "cookie" || scheme) {
    const end =
      kind === "cookie"
        ? upTo("header_end")
        : upTo(scheme![1] ? "parameters_end" : "bare_end", start + scheme![0].length);
    return [[start, end], end];
  }
  const before = text.slice(Math.max(pair.index - 48, 0), pair.index);
  const startsLine = ["", "export"].includes(before.split("\n").at(-1)!.trim());
  const isInProse = pair[2] === ":" || Boolean(pair[4]);
  let read = upTo("bare_end");
  let value = text.slice(start, read);
  if (startsLine && !pair[4] && (!isInProse || (before + text.slice(start, start + 200)).includes("\n"))) {
    read = upTo("line_end");
    value = text
      .slice(start, read)
      .trimEnd()
      .replace(/[,;]+$/, "");
  } else if (isInProse && match("word", value) && text[read] === " ") return [undefined, read];
  else if (!match("code", value) && isLiteral(value)) value = value.replace(/[,;)\]}]+$/, "");
  const isCode = value === pair[1] || match("code", value.split(/["']/)[0]!);
  return [isCode ? undefined : [start, start + value.length], read];
}

function trimmed(text: string, [start, end]: Span): Span {
  const value = text.slice(start, end).trimStart();
  return [end - value.length, end - value.length + value.trimEnd().length];
}

/** Whether a value looks drawn at random rather than written by a person. */
function isCredential(value: string): boolean {
  if (!match("credential", value) || search("file_name", value)) return false;
  const isRandom = ([run]: RegExpExecArray) => {
    const [letters, capitals] = [run.replace(/\d/g, "").length, run.replace(/[^A-Z]/g, "").length];
    if (everyMatch("digit_edge", run).length >= 3 && letters >= 3) return true;
    return run.length >= 16 && capitals >= 0.3 * run.length && everyMatch("case_edge", run).length >= 3;
  };
  return everyMatch("run", value).some(isRandom) || match("long_hex", value) !== null;
}

/** The text behind either kind of base64, unless encoding it again would give something else. */
export function fromBase64(encoded: string): string | undefined {
  const text = Buffer.from(encoded, "base64").toString();
  const plain = encoded.replace(/=+$/, "").replaceAll("+", "-").replaceAll("/", "_");
  return Buffer.from(text).toString("base64url") === plain ? text : undefined;
}

export function basicCredentials(encoded: string): [user: string, password: string] | undefined {
  const [, user, password] = /^([^:\p{C}]*):(\P{C}*)$/u.exec(fromBase64(encoded) ?? "") ?? [];
  return user === undefined ? undefined : [user, password!];
}
