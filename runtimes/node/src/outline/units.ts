// Divides a file into the pieces that can change apart from each other, and gives each a digest that comments, layout
// and types leave alone.
import type * as t from "@babel/types";
import { digestOf } from "../instrument/digests";
import { Lines } from "../instrument/edits";
import { ANONYMOUS } from "../instrument/naming";
import { Prober } from "../instrument/probing";
import { variablesRead } from "../instrument/sites";
import { childrenOf, isFunction, isWrapper, keyOf, pathOf } from "../instrument/syntax";
import { bindingsOf, specifierOf } from "./bindings";
import { type Declared, declaredBy, runsForEachTest } from "./calls";
import { CACHING, keptBy } from "./keeping";

const NOT_MEANING = new Set(
  `start end loc range extra typeAnnotation returnType typeParameters typeArguments superTypeParameters implements
  accessibility readonly definite override abstract shorthand`.split(/\s+/),
);
const ONLY_TYPES = /^TS(TypeAlias|Interface)Declaration$|^TS(Declare|IndexSignature)|^EmptyStatement$/;
const PRAGMA = /@(?:jest|vitest)-environment.*|@jsx.*/g;

/** With the fields of the core's `Unit`. The first of a file is its `module`: all that is in no other. */
export interface Unit {
  name: string;
  kind: "module" | "function" | "test" | "binding";
  first: number;
  last: number;
  digest: string;
  /** Of its parameters, which can throw before it is entered. */
  shape: string;
  /** Every variable and property that it mentions. */
  names: string[];
  writes: string[];
  /** Of the environment. An empty name stands for all. */
  variables: string[];
  traits: ("cached" | "fixed" | "globs")[];
}

interface Draft extends Omit<Unit, "names"> {
  index: number;
  words: unknown[];
  names: Set<string>;
}

export class Divider {
  readonly imports = new Set<string>();
  /** Those that are imported only for what they do. */
  readonly effects = new Set<string>();
  /** The unit that each function counts for when it is entered. */
  readonly owners = new Map<t.Function, number>();
  readonly hasTests: boolean;
  readonly units: Unit[];
  private readonly drafts: Draft[] = [];
  private readonly symbols: Map<t.Function, string>;
  private readonly lines: Lines;
  private readonly above: t.Node[] = [];
  private readonly scopes: t.Function[] = [];
  private readonly groups: Declared[] = [];
  /** The variables that no test leaves to the next, as a hook sets them anew. */
  private readonly renewed = new Set<string>();
  private draft: Draft;

  constructor(
    private readonly source: string,
    path: string,
    program: t.Program,
  ) {
    const { plan, nodes } = new Prober(source, path, false).probe(program);
    this.symbols = new Map(nodes.map((node, at) => [node, plan.functions[at]!.id.slice(path.length + 2)]));
    this.lines = new Lines(source);
    const declares = (node: t.Node): boolean => Boolean(declaredBy(node, source)) || childrenOf(node).some(declares);
    this.hasTests = declares(program);
    this.draft = this.open("", "module", program);
    this.above.push(program);
    program.directives.forEach((each) => this.print(each));
    program.body.forEach((each) => this.statement(each));
    this.draft.words.push(...[...this.imports].sort(), ...(source.match(PRAGMA) ?? []));
    this.units = this.finished();
  }

  private statement(node: t.Statement): void {
    if (isErased(node)) return;
    const bindings = bindingsOf(node);
    const loaded = node.type === "ExpressionStatement" ? node.expression : !bindings?.length && node;
    const effect = loaded && !loaded.type.startsWith("Export") && specifierOf(loaded);
    if (effect) this.effects.add(effect);
    if (!bindings?.length) return this.print(node);
    for (const [name, value] of bindings) {
      this.within(this.open(name, "binding", node), () => {
        if (typeof value !== "string") return this.print(value);
        this.draft.words.push(value);
        this.imports.add(value.slice(0, value.lastIndexOf(" ")));
      });
    }
  }

  private print(node: t.Node): void {
    if (isErased(node)) return;
    if (isWrapper(node)) return this.print(node.expression);
    const call = node.type === "ExpressionStatement" ? node.expression : node;
    const declared = this.hasTests && this.draft.kind === "module" && declaredBy(call, this.source);
    if (declared) return this.declaration(call as t.CallExpression, declared);
    if (isFunction(node)) return this.function(node);
    this.note(node);
    this.fields(node);
  }

  private declaration(call: t.CallExpression, declared: Declared): void {
    const { groups, draft } = this;
    const { kind, body, modifiers } = declared;
    if (modifiers.includes("only") || modifiers[0]!.startsWith("f")) draft.words.push("only");
    groups.push(declared);
    if (kind === "test") {
      const test = this.open(groups.map(({ title }) => title).join("::"), "test", call);
      if (groups.every(({ isFixed }) => isFixed)) test.traits.push("fixed");
      test.words.push(...groups.flatMap((each) => each.modifiers));
      this.within(test, () => this.fields(call));
    } else if (declared.isFixed && call.callee.type !== "CallExpression" && call.arguments.length === 2) {
      // A group that holds nothing but tests leaves no word, so that a new one disturbs no other test.
      const before = draft.words.length;
      (body.body.type === "BlockStatement" ? body.body.body : [body.body]).forEach((each) => this.print(each));
      if (draft.words.length > before) draft.words.push(declared.title, draft.words.length - before);
    } else this.fields(call);
    groups.pop();
  }

  /** An anonymous function is a part of the unit around it, as its number would change with each that is added. */
  private function(node: t.Function): void {
    const symbol = this.symbols.get(node);
    const isInner = this.scopes.length > 0;
    const isNamed = symbol && !(this.hasTests ? symbol : symbol.split(".").at(-1)!).includes(ANONYMOUS);
    const visit = () => {
      const counts = this.draft.kind === "function" || this.draft.kind === "test";
      if (counts) this.owners.set(node, this.draft.index);
      if (counts) this.scopes.push(node);
      this.fields(node);
      if (counts) this.scopes.pop();
    };
    if (!symbol || !(isNamed || (!this.hasTests && !isInner))) return visit();
    this.draft.words.push(symbol, "kind" in node && node.kind, "static" in node && node.static);
    // These run where the function is defined.
    if ("decorators" in node) node.decorators?.forEach((each) => this.print(each));
    if ("computed" in node && node.computed) this.print(node.key);
    const own = this.open(symbol, "function", node);
    const parent = this.above.at(-1)!;
    const wrappers =
      "decorators" in node && node.decorators ? node.decorators : "callee" in parent ? [parent.callee] : [];
    if (wrappers.some((each) => CACHING.test(this.source.slice(each.start!, each.end!).split(/[@.]/).at(-1)!)))
      own.traits.push("cached");
    this.within(own, () => {
      own.words.push(node.async, node.generator);
      node.params.forEach((each) => this.print(each));
      own.shape = digestOf(own.words.map(String));
      visit();
    });
  }

  private note(node: t.Node): void {
    const { draft, above } = this;
    const parent = above.at(-1)!;
    const [specifier, kept] = [specifierOf(node), keptBy(node, this.scopes, above)];
    if (specifier !== undefined) this.imports.add(specifier);
    if (kept) draft.writes.push(kept);
    if (node.type === "AssignmentExpression" && node.left.type === "Identifier" && above.some(runsForEachTest))
      this.renewed.add(node.left.name);
    if (node.type === "Identifier" || node.type === "JSXIdentifier") draft.names.add(node.name);
    if (node.type === "PrivateName") draft.names.add(`#${node.id.name}`);
    if (!node.type.endsWith("MemberExpression")) return;
    if (
      node.type === "MemberExpression" &&
      node.object.type === "MetaProperty" &&
      pathOf(node.property)?.[0] === "glob"
    )
      draft.traits.push("globs");
    const named = variablesRead(node, parent);
    const isWhole = pathOf(node)?.join(".") === "process.env" && !named.length && pathOf(parent)?.length !== 3;
    draft.variables.push(...(isWhole ? [""] : named));
  }

  private fields(node: t.Node): void {
    const { words } = this.draft;
    this.above.push(node);
    for (const [key, value] of Object.entries(node)) {
      if (NOT_MEANING.has(key) || value === null || value === undefined || value === false) continue;
      const name = key === "key" ? keyOf(node as t.ObjectProperty) : undefined;
      if (name !== undefined) {
        words.push(JSON.stringify(name));
        this.draft.names.add(name);
      } else if (Array.isArray(value) || typeof value.type === "string") {
        words.push(key);
        for (const each of [value].flat()) {
          if (each) this.print(each);
          else words.push("hole");
        }
      } else if (key !== "optional" || node.type.startsWith("Optional")) words.push(JSON.stringify(value));
    }
    words.push(";");
    this.above.pop();
  }

  private within(draft: Draft, work: () => void): void {
    const outer = this.draft;
    this.draft = draft;
    work();
    this.draft = outer;
  }

  private open(name: string, kind: Unit["kind"], node: t.Node): Draft {
    const [first, last, index] = [this.lines.at(node.start!), this.lines.at(node.end!), this.drafts.length];
    const lists = { words: [], writes: [], variables: [], traits: [] };
    this.drafts.push({ name, kind, first, last, index, digest: "", shape: "", names: new Set(), ...lists });
    return this.drafts[index]!;
  }

  /** Namesakes are told apart by their order, so all of them change with their number. */
  private finished(): Unit[] {
    const stem = ({ name, kind }: Draft) => `${kind} ${kind === "function" ? name.replace(/#\d+$/, "") : name}`;
    const namesakes = new Map<string, Draft[]>();
    for (const draft of this.drafts) namesakes.set(stem(draft), [...(namesakes.get(stem(draft)) ?? []), draft]);
    return this.drafts.map((draft) => {
      const { name, kind, first, last, shape, traits } = draft;
      const all = namesakes.get(stem(draft))!;
      const nth = kind === "function" ? 0 : all.indexOf(draft);
      const digest = digestOf([...draft.words, all.length].map(String));
      const [names, writes, variables] = [
        [...draft.names],
        [...new Set(draft.writes)].filter((each) => !this.renewed.has(each)),
        [...new Set(draft.variables)],
      ];
      return {
        name: name + (nth ? ` (${nth + 1})` : ""),
        kind,
        first,
        last,
        digest,
        shape,
        names,
        writes,
        variables,
        traits,
      };
    });
  }
}

function isErased(node: t.Node): boolean {
  const kind = "importKind" in node ? node.importKind : "exportKind" in node && node.exportKind;
  return kind === "type" || ONLY_TYPES.test(node.type) || ("declare" in node && node.declare === true);
}
