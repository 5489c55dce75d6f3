// Puts probes into a file's text.
//
// A function takes its gate (gates.ts) from the file's variable, and asks that for a frame. A probe is
// `gate.p5 && gate.h(frame, 5)`. Where the variable is missing, as in a function that was sent to a browser, all are off.
import type * as t from "@babel/types";
import { classPlan, enumMembers } from "./declarations";
import { digestOf, linesOf } from "./digests";
import { type Edit, Lines } from "./edits";
import type { Listener } from "./gates";
import { isModuleScope, isPrivate, ownName, roleOf, usesThis } from "./naming";
import { parametersOf } from "./parameters";
import { type FunctionPlan, HOOK, type Outcome, type Plan, type Site } from "./plan";
import { methodsIn, openVariables, siteOf, variablesRead } from "./sites";
import { bare, childrenOf, isClass, isFunction, isWrapper, keyOf, namesBound, pathOf } from "./syntax";

const LONGEST_CONDITION = 80;
/** Zero. V8 leaves out a branch that reads a property and has never run, but a literal here would hide the gate from it. */
const NO_GATE = '"".length';
const DRIVES = [
  ["plain", "iterate"],
  ["await", "async_iterate"],
] as const;

/** The function whose body is being walked. */
interface Within {
  index: number;
  frame: string;
  depth: number;
  open: Set<string>;
  parameters: string[];
  /** Whether its exit probe is in a `finally`, and not behind its body. */
  exitsFinally: boolean;
  outer?: Within;
}

/** Where `--through` stops, and its condition. */
export type Stop = [node: t.Node, when: string];

/** From where on in the text a test must have reached a spot. */
export type Stretch = [start: number, end: number, spot: string];

export class Prober {
  readonly plan: Plan;
  readonly edits: Edit[] = [];
  readonly stretches: Stretch[] = [];
  /** In the order of the plan's functions. */
  readonly nodes: t.Function[] = [];
  private readonly lines: Lines;
  private readonly texts: string[];
  private readonly above: t.Node[] = [];
  private readonly members = new Set<string>();
  private readonly taken = new Map<string, number>();
  private names: string[] = [];
  private privates: string[] = [];
  private openInModule = new Set<string>();
  private methods = new Set<string>();
  private statementStart = -1;
  private isInPattern = false;
  /** Unset where no frame is in scope, as among parameters. */
  private within?: Within;

  /** `isMetered` also probes each statement, each error that is made, and each look at the command line. */
  constructor(
    private readonly source: string,
    path: string,
    private readonly isMetered: boolean,
    private readonly stop?: Stop,
    /** The functions that get no probes. */
    private readonly spared?: Set<number>,
  ) {
    [this.lines, this.texts] = [new Lines(source), linesOf(source)];
    const [digest, variable] = [digestOf(this.texts), `$tc_${digestOf([path]).slice(0, 8)}`];
    this.plan = {
      path,
      digest,
      variable,
      functions: [],
      probes: [],
      classes: [],
      enums: {},
      members: [],
      variables: [],
      shifts: [],
    };
  }

  probe(program: t.Program): this {
    const { variable, path, digest } = this.plan;
    const start = `;var ${variable}=globalThis.process?.${HOOK}?.(${JSON.stringify(path)},"${digest}",globalThis);`;
    if (program.body[0]) this.put(program.body[0].start!, start);
    [this.openInModule, this.methods] = [new Set(openVariables(program)), methodsIn(program)];
    this.visit(program);
    this.plan.members = [...this.members];
    this.plan.shifts = this.lines.shifts(this.edits);
    return this;
  }

  private visit(node: t.Node): void {
    const parent = this.above.at(-1)!;
    if ("declare" in node && node.declare) return;
    if (isFunction(node) && (this.within || this.names.length || !isModuleScope(node, this.above)))
      return this.function(node);
    if (isClass(node)) return this.class(node);
    if (node.type === "TSEnumDeclaration") return void (this.plan.enums[node.id.name] = enumMembers(node));
    if (node.type === "MemberExpression" || node.type === "OptionalMemberExpression")
      this.members.add(keyOf({ key: node.property }) ?? "");
    if (node.type === "ObjectProperty" && parent.type === "ObjectPattern") this.members.add(keyOf(node) ?? "");
    if (node.type === "MemberExpression" && !this.names.length)
      this.plan.variables.push(...variablesRead(node, parent));
    if (
      this.isMetered &&
      this.names.length &&
      parent.type !== "AssignmentExpression" &&
      pathOf(node)?.join(".") === "process.argv"
    )
      this.around(node, `(${this.plan.variable}.v(),`, ")", () => {});
    else if (!this.within || this.isInPattern) this.inside(node);
    else if (node.type.endsWith("Pattern")) this.pattern(node);
    else if (node === this.stop?.[0] && !isFunction(parent)) this.stopping(node, parent, this.within);
    else this.inFunction(node, parent, this.within);
  }

  /** Nothing is put into one, where an expression may be a target. */
  private pattern(node: t.Node): void {
    this.isInPattern = true;
    this.inside(node);
    this.isInPattern = false;
  }

  private stopping(node: t.Node, parent: t.Node, within: Within): void {
    const isLone = !/^(BlockStatement|SwitchCase)$/.test(parent.type);
    this.put(node.start!, `${isLone ? "{" : ";"}${this.stopText(within.frame)}`);
    this.inFunction(node, parent, within);
    if (isLone) this.put(node.end!, "}");
  }

  private stopText(frame: string): string {
    return `try{(${this.stop![1] || "true"})&&${frame}?.u?.()}catch($te){${frame}?.u?.($te)}`;
  }

  private inside(node: t.Node, visit = (child: t.Node) => this.visit(child)): void {
    this.above.push(node);
    childrenOf(node).forEach(visit);
    this.above.pop();
  }

  private inFunction(node: t.Node, parent: t.Node, within: Within): void {
    const { frame } = within;
    if (this.isMetered && /^(BlockStatement|SwitchCase)$/.test(parent.type) && node.type.match(/Statement|Variable/)) {
      this.put(node.start!, `;${this.hit(`s${node.start}`, node)};`);
    }
    switch (node.type) {
      case "ExpressionStatement":
        this.statementStart = node.start!;
        this.inside(node);
        if (node.expression.type === "CallExpression" && node.expression.callee.type === "Super")
          this.put(node.end!, ";$ts=this;");
        return;
      case "IfStatement":
      case "ConditionalExpression":
      case "WhileStatement":
      case "DoWhileStatement":
      case "ForStatement":
        return this.inside(node, (child) => (child === node.test ? this.condition(child) : this.visit(child)));
      case "LogicalExpression":
        return this.inside(node, (child) => {
          if (child === node.left) return this.visit(child);
          this.around(child, `(${this.branch(child, "evaluated", child)},`, ")");
        });
      case "ForInStatement":
      case "ForOfStatement":
        return this.loop(node, frame);
      case "SwitchCase":
        return this.inside(node, (child) => {
          if (child === node.consequent[0]) this.put(child.start!, `${this.branch(node, "case", node.test)};`);
          this.visit(child);
        });
      case "CatchClause": {
        const error = node.param?.type === "Identifier" ? node.param.name : "";
        this.put(node.body.start! + 1, `${frame}?.on&&${frame}.c(${error});${this.branch(node, "caught")};`);
        return this.inside(node);
      }
      case "ReturnStatement":
        return this.returning(node, within);
      case "AwaitExpression":
      case "YieldExpression":
        return this.suspension(node, frame);
      case "CallExpression":
      case "OptionalCallExpression":
      case "NewExpression":
        return this.call(node, parent, within);
      case "MemberExpression": {
        const path = variablesRead(node, parent);
        if (!path.length) return this.inside(node);
        const probe = this.newProbe({ site: { kind: "environment", path } });
        return this.around(node, `(${this.firing("q", probe)},`, ")", () => {});
      }
      default:
        return this.inside(node);
    }
  }

  private function(node: t.Function): void {
    const [outer, names, own] = [this.within, this.names, ownName(node, this.above)];
    const role = roleOf(node, this.above, own, outer !== undefined);
    const dotted = [...names, ...own.filter((each) => each !== "prototype")];
    const [parameters, given] = parametersOf(node, this.textOf(node));
    const isOldClass = role === "constructor" && !("kind" in node);
    const index = this.declare(node, [...dotted, ...(isOldClass ? ["constructor"] : [])].join("."), {
      role,
      parameters,
      private: isPrivate(node, this.above, role, own),
      outer: outer?.index ?? -1,
    });
    const depth = (outer?.depth ?? 0) + 1;
    const [frame, file] = [`$tc${depth}`, this.plan.variable];
    const isDerived = role === "constructor" && Boolean(this.above.findLast(isClass)?.superClass) && "kind" in node;
    const isLoose = (role === "function" || role === "closure") && !usesThis(node);
    // Before the base's constructor has returned there is no `this`, so one is noted then.
    const self = isDerived ? "$ts" : isLoose ? "void 0" : "this";
    const left = (outcome: string, hasThrown = "") =>
      `($tv=${frame}||$tg.l)?.on&&$tv.x(${outcome},${index},${self},${given}${hasThrown})`;
    // `finally` costs each call, so it is only for a generator, which can be closed, and where one may cancel a `return`.
    const exitsFinally = node.generator || this.textOf(node).includes("finally");
    const [entry, exit] = exitsFinally
      ? ["try{", `}catch($te){$tr=$te;var $tf=!0;throw $te}finally{${left("$tr", ",$tf")}}`]
      : ["$tl:try{", `}catch($te){${left("$te", ",!0")};throw $te}${left("$tr")};return $tr`];
    const wasInPattern = this.isInPattern;

    [this.names, this.isInPattern] = [dotted, false];
    this.inside(node, (child) => {
      this.within = undefined;
      if (child !== node.body) return this.visit(child);
      const [open, bound] = [new Set(openVariables(node)), node.params.flatMap(namesBound)];
      if (this.spared?.has(index)) return this.visit(child);
      this.within = { index, frame, depth, open, parameters: bound, exitsFinally, outer };
      const isBlock = child.type === "BlockStatement";
      // The lines of its braces stay as they are, by which V8 knows it again in a script that is replaced.
      const start = isBlock ? (child.body[0]?.start ?? child.end! - 1) : child.start!;
      this.stretches.push([child.start!, child.end!, `${this.plan.functions[index]!.id}@0`]);
      this.put(
        start,
        `${isBlock ? ";" : "{"}var $tg=typeof ${file}=="object"?${file}.g${index}:${NO_GATE},$tr,$tv${isDerived ? ",$ts" : ""},` +
          `${frame}=$tg.e&&$tg.e(${self},${given}${outer ? `,${outer.frame}` : ""});${entry}` +
          (child === this.stop?.[0] ? this.stopText(frame) : ""),
      );
      if (isBlock) {
        this.visit(child);
        this.put(child.body.at(-1)?.end ?? start, `;$tr=void 0${exit}`);
      } else this.around(child, `$tr=(${this.nameless(child)}`, `)${exit}}`);
    });
    [this.within, this.names, this.isInPattern] = [outer, names, wasInPattern];
  }

  /** Breaks out to the function's exit probe, through whatever `return` would pass. */
  private returning(node: t.ReturnStatement, { exitsFinally }: Within): void {
    const keepResult = () => this.inside(node, (child) => this.around(child, `$tr=(${this.nameless(child)}`, ")"));
    if (exitsFinally) return keepResult();
    this.edits.push([node.start!, node.start! + "return".length, node.argument ? "{" : "{$tr=void 0"]);
    keepResult();
    this.put(node.end!, ";break $tl}");
  }

  private declare(
    node: t.Function,
    name: string,
    known: Pick<FunctionPlan, "role" | "parameters" | "private" | "outer">,
  ) {
    const [first_line, last_line, nth] = [
      this.lines.at(node.start!),
      this.lines.at(node.end!),
      (this.taken.get(name) ?? 0) + 1,
    ];
    this.taken.set(name, nth);
    this.nodes.push(node);
    this.plan.functions.push({
      ...known,
      id: `${this.plan.path}::${name}${nth > 1 ? `#${nth}` : ""}`,
      name: `${this.plan.path}:${name}`,
      first_line,
      last_line,
      digest: digestOf(this.texts.slice(first_line - 1, last_line)),
      drive: DRIVES[node.async ? 1 : 0][node.generator ? 1 : 0],
      branches: [[first_line, "entry", ""]],
    });
    return this.plan.functions.length - 1;
  }

  private class(node: t.Class): void {
    const [within, names, privates, file] = [this.within, this.names, this.privates, this.plan.variable];
    this.names = [...names, ...ownName(node, this.above)];
    const plan = classPlan(node, `${this.plan.path}:${this.names.join(".")}`);
    const reader = plan.privates.length ? `,$to=>[${plan.privates.map((name) => `$to.${name}`)}]` : "";
    const declaration = `static{typeof ${file}=="object"&&${file}.k(${this.plan.classes.push(plan) - 1},this${reader})}`;
    [this.within, this.privates] = [undefined, plan.privates];
    this.inside(node, (child) => {
      if (child === node.body) this.put(child.start! + 1, declaration);
      this.visit(child);
    });
    [this.within, this.names, this.privates] = [within, names, privates];
  }

  /** Each operand of a condition has a branch for either outcome. */
  private condition(node: t.Node): void {
    const isNegation = node.type === "UnaryExpression" && node.operator === "!";
    if (isWrapper(node) || isNegation || (node.type === "LogicalExpression" && node.operator !== "??")) {
      return this.inside(node, (child) => this.condition(child));
    }
    if (node.type.endsWith("Literal")) return this.visit(node);
    const [yes, no] = [this.branch(node, "true", node), this.branch(node, "false", node)];
    this.around(node, "((", `)?(${yes},!0):(${no},!1))`);
  }

  private loop(node: t.ForXStatement, frame: string): void {
    const pause = node.type === "ForOfStatement" && node.await ? `${frame}?.on&&${frame}.p()` : "";
    this.inside(node, (child) => {
      if (child === node.body)
        this.around(child, `{${pause.replace(".p()", ".r()")};${this.branch(node, "loop")};`, `;${pause}}`);
      else if (child === node.right && pause) this.around(child, "($tv=(", `),${pause},$tv)`);
      else this.visit(child);
    });
  }

  private suspension(node: t.AwaitExpression | t.YieldExpression, frame: string): void {
    const given = node.type === "AwaitExpression" ? "p()" : node.delegate ? "d()" : "y($tv)";
    const resumed = `${frame}?.on&&${frame}.r()`;
    this.around(
      node,
      "($tv=",
      `${node.argument ? "" : ` ($tv=void 0,${frame}?.on&&${frame}.${given},$tv)`},${resumed},$tv)`,
      () =>
        this.inside(node, (child) =>
          this.around(child, `($tv=(${this.nameless(child)}`, `),${frame}?.on&&${frame}.${given},$tv)`),
        ),
    );
  }

  private call(
    node: t.CallExpression | t.OptionalCallExpression | t.NewExpression,
    parent: t.Node,
    within: Within,
  ): void {
    const { frame } = within;
    const callee = pathOf(node.callee) ?? [];
    if (
      this.isMetered &&
      (parent.type === "ThrowStatement" || (node.type === "NewExpression" && /Error$/.test(callee.at(-1) ?? "")))
    ) {
      return this.around(node, `${this.plan.variable}.m(`, ")", () => this.inside(node));
    }
    const scopes: Within[] = [];
    for (let scope: Within | undefined = within; scope; scope = scope.outer) scopes.push(scope);
    const isOpen = (name: string) => scopes.some(({ open }) => open.has(name)) || this.openInModule.has(name);
    const isInChain = node.type === "OptionalCallExpression" && /^Optional|^TSNonNull/.test(parent.type);
    const [site, root] = (!this.isMetered && !isInChain && siteOf(node, isOpen, this.privates, this.methods)) || [];
    if (!site) return this.inside(node);

    const probe = this.newProbe({ site });
    const isPlain = node.arguments.every(({ type }) => /^(Identifier|(String|Numeric|Boolean)Literal)$/.test(type));
    const given = isPlain ? node.arguments.map((each) => this.textOf(each)).join() : "";
    const owner = scopes.find(({ open }) => open.has(callee[0]!));
    const isCallback = callee.length === 1 && owner !== within && owner?.parameters.includes(callee[0]!);
    const asked = root ? `${this.firing("q", probe, root)},` : "";
    const answered = this.firing("g", probe, "$tv", `[${/[\r\n]/.test(given) ? "" : given}]`);
    this.around(node, `(${asked}$tv=`, `,${answered},$tv)`, () => {
      const [first, last] = [node.arguments[0], node.arguments.at(-1)];
      const told = `],${frame}?.on&&${frame}.b(${root},$tv),$tv)`;
      if (isCallback) this.put(first?.start ?? node.end! - 1, "...($tv=[");
      this.inside(node);
      if (isCallback) this.put(last?.end ?? node.end! - 1, told);
    });
  }

  private branch(place: t.Node, outcome: Outcome, condition?: t.Node | null): string {
    const text = condition ? this.textOf(condition).replace(/\s+/g, " ") : "";
    const { branches } = this.plan.functions[this.within!.index]!;
    branches.push([this.lines.at(place.start!), outcome, text.length > LONGEST_CONDITION ? "" : text]);
    return this.hit(String(branches.length - 1), outcome === "evaluated" ? place : undefined);
  }

  private hit(spot: string, covered?: t.Node): string {
    const { id } = this.plan.functions[this.within!.index]!;
    if (covered) this.stretches.push([covered.start!, covered.end!, `${id}@${spot}`]);
    return this.firing("h", this.newProbe({ spot }));
  }

  private newProbe(kind: { spot: string } | { site: Site }): number {
    return this.plan.probes.push({ ...kind, of: this.within!.index }) - 1;
  }

  private firing(method: keyof Listener<unknown>, probe: number, ...more: string[]): string {
    return `$tg.p${probe}&&$tg.${method}(${[this.within!.frame, probe, ...more]})`;
  }

  /** A function would take the name of the variable that it is assigned to. */
  private nameless(node: t.Node): string {
    return isFunction(bare(node)) || isClass(bare(node)) ? "0," : "";
  }

  private around(node: t.Node, before: string, after: string, visit = () => this.visit(node)): void {
    // Without semicolons, a line that began with a parenthesis would call the line before.
    if (node.start === this.statementStart && before.startsWith("(")) {
      this.put(node.start, " void 0,");
      this.statementStart = -1;
    }
    this.put(node.start!, /^[\w$]/.test(before) ? ` ${before}` : before);
    visit();
    this.put(node.end!, after);
  }

  private put(at: number, text: string): void {
    this.edits.push([at, at, text]);
  }

  private textOf(node: t.Node): string {
    return this.source.slice(node.start!, node.end!);
  }
}
