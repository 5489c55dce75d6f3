// Draws a stand-in of the same length and character classes as a secret, and spells both in other ways.
import { createHash } from "node:crypto";
import { everyMatch, match } from "./rules";

const LOWER = "abcdefghijklmnopqrstuvwxyz";
const MARKS = "!#$%&()*+,-./:;<=>?@[]^_`{|}~"; // No quote or backslash: escaping would change the length.

/** The length of a known prefix, such as `ghp_`. */
export function keptPrefix(secret: string): number {
  const length = match("prefix", secret)?.[0].length ?? 0;
  return length < secret.length ? length : 0;
}

export function draw(salt: string, secret: string, attempt: number): string {
  // Secrets that differ only in case draw the same noise, so their stand-ins differ only in case too.
  const hash = createHash("shake256", { outputLength: secret.length });
  const noise = hash.update(`${attempt}:${salt}:${secret.toLowerCase()}`).digest();
  const marked = (name: "kept" | "hex") => {
    const marks = new Uint8Array(secret.length);
    for (const { index, 0: text } of everyMatch(name, secret)) marks.fill(1, index, index + text.length);
    return marks;
  };
  const [kept, inHex, units] = [marked("kept").fill(1, 0, keptPrefix(secret)), marked("hex"), secret.split("")];
  const wouldShow = !units.some((unit, at) => !kept[at] && /[\p{L}\p{N}]/u.test(unit));
  const drawn = units.map((unit, at) => {
    let others = kept[at] && !wouldShow ? [] : [...likes(unit, Boolean(inHex[at]), wouldShow)];
    // Base64 mixes these four bits with the byte before, where no replacement can reach them.
    if (at === 0 && unit < "\x80")
      others = others.filter((other) => other.charCodeAt(0) >> 4 === unit.charCodeAt(0) >> 4);
    const startsNumber = unit !== "0" && !/[A-Za-z0-9]/.test(secret[at - 1] ?? "");
    others = others.filter((other) => other !== unit && !(other === "0" && startsNumber));
    return others[noise[at]! % others.length] ?? unit;
  });
  return drawn.join("");
}

function likes(unit: string, isInHex: boolean, takesMarks: boolean): string {
  if (/\d/.test(unit)) return "0123456789";
  const letters = isInHex ? LOWER.slice(0, 6) : LOWER;
  if (/[a-z]/i.test(unit)) return unit >= "a" ? letters : letters.toUpperCase();
  if (unit < "\x80") return takesMarks && MARKS.includes(unit) ? MARKS : "";
  if (!takesMarks && !/[\p{L}\p{N}]/u.test(unit)) return "";
  // Those of one aligned block of 64 have the same length in every encoding.
  const block = Array.from({ length: 64 }, (_, at) => String.fromCharCode((unit.charCodeAt(0) & ~63) + at));
  const traits = (each: string) =>
    [/\p{Lu}/u, /\p{Ll}/u, /\p{L}/u, /\p{N}/u, /\p{C}|\s/u].map((it) => it.test(each)).join();
  return block.filter((each) => traits(each) === traits(unit) && !/\p{Cs}/u.test(each)).join("");
}

/** Always the same spellings in the same order, so that those of a secret and of its stand-in pair up. */
export function formsOf(text: string): string[] {
  const [json, data, quoted] = [
    JSON.stringify(text).slice(1, -1),
    Buffer.from(text),
    encodeURIComponent(text.toWellFormed()),
  ];
  const html = text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;").replaceAll('"', "&quot;");
  const forms = [
    text.toUpperCase(),
    text.toLowerCase(),
    json,
    json.replaceAll("/", "\\/"),
    html,
    data.toString("latin1"),
  ];
  forms.push(quoted, quoted.replaceAll("%2F", "/"), new URLSearchParams({ "": text }).toString().slice(1));
  forms.push(data.toString("hex"), data.toString("hex").toUpperCase());
  // Inside longer data, base64 spells a value in one of three ways. The characters at its edges also carry bits of the
  // neighbours, so they are left off; the last one counts when nothing follows.
  for (const [shift, first] of [0, 2, 3].entries()) {
    for (const encoding of ["base64", "base64url"] as const) {
      const encoded = Buffer.concat([Buffer.alloc(shift), data])
        .toString(encoding)
        .replace(/=+$/, "");
      forms.push(encoded.slice(first), encoded.slice(first, Math.floor(((shift + data.length) * 4) / 3)));
    }
  }
  return forms;
}

/** Without its percent-encoding or JSON escapes. */
export function unescaped(text: string): string {
  try {
    return text.includes("\\") ? JSON.parse(`"${text}"`) : decodeURIComponent(text);
  } catch {
    return text;
  }
}
