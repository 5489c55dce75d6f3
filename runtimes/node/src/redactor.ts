// Learns secrets by name and by shape, and replaces them with stand-ins wherever they appear again.
import { COMMON_WORDS, match, search, SHORTEST_SUBSTRING, snakeCase, type Span } from "./secrets/rules";
import { basicCredentials, fromBase64, SecretSearch } from "./secrets/search";
import { draw, formsOf, keptPrefix, unescaped } from "./secrets/standIns";

const [SHORTEST_ENCODED, LONGEST_ENCODED, SHORTEST_PART, ATTEMPTS] = [4, 16_384, 16, 64];

export class Redactor {
  replaced = 0;
  private readonly search: SecretSearch;
  private readonly known = new Map<string, string>();
  private readonly standIns = new Set<string>();
  /** The distinctive secrets, by their first characters. */
  private readonly index = new Map<string, string[]>();
  /** Marks the pairs of characters that they begin with, so that most places need no closer look. */
  private readonly beginnings = new Uint8Array(2 ** 16);
  private fresh: [real: string, standIn: string][] = [];

  constructor(
    private readonly salt: string,
    names: string[] = [],
  ) {
    this.search = new SecretSearch(names);
  }

  /** Learns and replaces the secrets in `value`, which `name` holds. */
  text(value: string, name?: string): string {
    const spans = this.search.spans(value, this.search.kind(name));
    if (!spans.length && !this.known.size) return value;
    this.learnSpans(value, spans);
    return this.replace(value, [...spans, ...this.knownSpans(value)]);
  }

  /** Those that it has by name or by shape, in order. Nothing is learnt. */
  secretsIn(value: string, name?: string): string[] {
    const spans = this.search.spans(value, this.search.kind(name)).sort((one, other) => one[0] - other[0]);
    return [...new Set(spans.map((span) => value.slice(...span)))];
  }

  isSecretName(name?: string): boolean {
    return ["strong", "authorization"].includes(this.search.kind(name));
  }

  /** `getPassword` hands one over. `checkPassword` and `getPasswordHash` do not, so their results have no name. */
  nameOfResult(own: string, isProperty = false): string | undefined {
    const name = snakeCase(own);
    if (search("derived_result", name)) return undefined;
    const verb = match("fetching_verb", name)?.[0];
    return verb ? name.slice(verb.length) : isProperty || match("noun", name) ? name : undefined;
  }

  learnEnvironment(variables: NodeJS.ProcessEnv): void {
    for (const [name, value = ""] of Object.entries(variables)) {
      // A switch such as USE_VAULT_TOKEN=1 must not turn every "1" into a secret.
      if (name !== "PWD" && !match("placeholder", value))
        this.learnSpans(value, this.search.spans(value, this.search.kind(name)));
    }
  }

  /** Replaces the secrets that are known, and learns none. */
  scrub(text: string): string {
    return this.replace(text, this.knownSpans(text));
  }

  /** Those learnt since the last call that may be in what was written earlier, longest first. */
  takeFresh(): [real: string, standIn: string][] {
    return this.fresh.splice(0).sort((one, other) => other[0].length - one[0].length);
  }

  private knownSpans(text: string): Span[] {
    const core = text.trim();
    return this.known.has(core) ? [[text.indexOf(core), text.indexOf(core) + core.length]] : this.innerSpans(text);
  }

  private innerSpans(text: string): Span[] {
    const spans: Span[] = [];
    for (let at = 0; this.index.size && at <= text.length - SHORTEST_SUBSTRING; at++) {
      if (!this.beginnings[pairAt(text, at)]) continue;
      for (const secret of this.index.get(text.slice(at, at + SHORTEST_SUBSTRING)) ?? []) {
        if (text.startsWith(secret, at)) spans.push([at, at + secret.length]);
      }
    }
    return spans;
  }

  private replace(text: string, spans: Span[]): string {
    let [result, done] = ["", 0];
    for (const [start, end] of spans.sort((one, other) => one[0] - other[0] || other[1] - one[1])) {
      const standIn = this.known.get(text.slice(start, end));
      if (standIn === undefined || end <= done) continue;
      result += text.slice(done, start) + standIn.slice(Math.max(done - start, 0));
      done = end;
      this.replaced++;
    }
    return result + text.slice(done);
  }

  /** Inner secrets first: the stand-in of an outer one is built around theirs. */
  private learnSpans(text: string, spans: Span[]): void {
    for (const [start, end] of spans.toSorted((one, other) => one[1] - one[0] - (other[1] - other[0]))) {
      const secret = text.slice(start, end);
      if (text.slice(Math.max(start - 6, 0), start).toLowerCase() === "basic ") this.learnBasic(secret);
      if (secret.length < text.length && !this.standIns.has(secret)) this.learn(unescaped(secret).trim());
      this.learn(secret);
    }
  }

  private learn(secret: string): string {
    if (!secret || this.isMet(secret)) return this.known.get(secret) ?? secret;
    const standIn = this.standInForToken(secret) ?? this.draw(secret);
    this.remember(secret, standIn);
    if (secret.length < SHORTEST_ENCODED || secret.length > LONGEST_ENCODED) return standIn;
    const paired = (spell: (text: string) => string[]) => {
      const fakes = spell(standIn);
      return spell(secret).map((real, at) => [real, fakes[at] ?? real] as const);
    };
    const isTelling = (real: string) =>
      isDistinctive(secret) || real.length >= 8 || real.toLowerCase() === secret.toLowerCase();
    const parts = paired((text) => [text.slice(keptPrefix(secret)), text.split(".").at(-1)!, ...text.split("\n")]);
    for (const [real, fake] of paired(formsOf)) if (isTelling(real)) this.remember(real, fake);
    for (const [real, fake] of parts) if (real.trim().length >= SHORTEST_PART) this.remember(real.trim(), fake.trim());
    if (isDistinctive(secret)) this.remember(unescaped(secret), unescaped(standIn));
    return standIn;
  }

  private learnBasic(encoded: string): void {
    const [user, password] = basicCredentials(encoded) ?? [];
    if (user === undefined || this.isMet(encoded)) return;
    // Some services take the key as the user, with no password.
    const pair = password ? `${this.scrub(user)}:${this.learn(password)}` : `${this.learn(user)}:`;
    this.remember(encoded, Buffer.from(pair).toString("base64").slice(0, encoded.length));
  }

  /** The signature makes a JWT a credential. Its claims stay, but for the secrets among them. */
  private standInForToken(secret: string): string | undefined {
    const [, header, payload, signature] = match("jwt", secret) ?? [];
    if (!payload || !signature) return undefined;
    const claims = fromBase64(payload);
    const middle = claims === undefined ? this.learn(payload) : Buffer.from(this.text(claims)).toString("base64url");
    // The last character holds padding bits, which strict decoders check.
    return `${header}.${middle}.${this.learn(signature.slice(0, -1))}${signature.at(-1)}`;
  }

  /** A known secret inside this one keeps its stand-in, so that code which joins or splits them still agrees. */
  private draw(secret: string): string {
    const inner = this.innerSpans(secret).sort((one, other) => one[1] - one[0] - (other[1] - other[0]));
    let standIn = secret;
    for (let attempt = 0; attempt < ATTEMPTS && (standIn === secret || this.isMet(standIn)); attempt++) {
      standIn = draw(this.salt, secret, attempt);
      for (const [start, end] of inner)
        standIn = standIn.slice(0, start) + this.known.get(secret.slice(start, end)) + standIn.slice(end);
    }
    return standIn;
  }

  private isMet(text: string): boolean {
    return this.known.has(text) || this.standIns.has(text);
  }

  private remember(real: string, standIn: string): void {
    if (this.isMet(real)) return;
    this.standIns.add(standIn);
    if (real === standIn) return;
    this.known.set(real, standIn);
    if (!isDistinctive(real)) return;
    const start = real.slice(0, SHORTEST_SUBSTRING);
    this.index.set(start, [...(this.index.get(start) ?? []), real]);
    this.beginnings[pairAt(real, 0)] = 1;
    this.fresh.push([real, standIn]);
  }
}

function pairAt(text: string, at: number): number {
  return ((text.charCodeAt(at) << 8) ^ text.charCodeAt(at + 1)) & 0xffff;
}

/** Whether finding it inside other text means anything. */
function isDistinctive(secret: string): boolean {
  return secret.length >= SHORTEST_SUBSTRING && !match("too_plain", secret) && !COMMON_WORDS.has(secret.toLowerCase());
}
