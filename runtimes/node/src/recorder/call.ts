// One recorded call, from its arguments to its record.
import { types } from "node:util";
import type { FunctionPlan } from "../instrument/plan";
import { cut, type Fields, isObject, known, type Tagged, type Value } from "../values/format";
import { prototypesOf, stored } from "../values/world";
import { Effects } from "./effects";
import { milliseconds, stringify } from "./natives";
import { peek } from "./promises";
import type { Session } from "./session";

const [OUTER_ROOM, INNER_ROOM, SAMPLE_ROOM, MOST_YIELDED, MOST_SETTINGS] = [4000, 400, 100, 50, 12];

type Inputs = { receiver?: Value; args: Fields };

export class Call {
  readonly id: number;
  readonly effects: Effects;
  readonly branches = new Set<number>();
  readonly novel: string[] = [];
  isWritten = false;
  isLate = false;
  isWanted = false;
  closure = 0;
  private readonly started = milliseconds();
  private readonly replacedBefore: number;
  private readonly hasWholeHistory: boolean;
  private readonly yielded: Value[] = [];
  private before: Inputs = { args: [] };
  private after: Partial<Inputs> = {};
  private ending?: { end: number; seconds: number; result?: Value; raised?: Tagged; abandoned?: boolean };
  private state: Fields = [];
  private isCut = false;
  /** What its outcome waits for: the promise that it returned, or the function that it is to call back. */
  private promise?: object;
  private callback?: object;
  private given?: [self: unknown, args: unknown[]];

  constructor(
    private readonly session: Session,
    readonly plan: FunctionPlan,
    readonly parent: Call | undefined,
    readonly isOutermost: boolean,
    readonly flow: string,
  ) {
    [this.id, this.effects] = [session.tick(), new Effects(session, plan)];
    [this.replacedBefore, this.hasWholeHistory] = [session.redactor.replaced, session.hasKeptAll];
  }

  /** It was called from outside the project, or by the entry script. */
  get isOuter(): boolean {
    return this.isOutermost || this.session.isOfScript(this.plan, this.parent);
  }

  get isWaiting(): boolean {
    return !this.ending || this.promise !== undefined || this.callback !== undefined;
  }

  private get isOver(): boolean {
    return this.ending !== undefined && !this.promise && (this.parent?.isOver ?? true);
  }

  begin(given: unknown, args: unknown[]): void {
    const self = this.receiverIn(given);
    if (this.plan.role === "constructor") this.session.world.addMade(this.plan, self);
    this.given = [self, args];
    if (this.isOutermost && isObject(self)) this.state = this.settingsOf(self);
    this.before = this.inputs(this.plan.role === "constructor" ? undefined : self, args);
  }

  /** The constructor of a subclass has its object only by its end. One that is called without `new` may return it. */
  made(self: unknown, result: unknown): void {
    if (this.plan.role === "constructor" && this.given) this.given[0] = isObject(result) ? result : self;
  }

  /** Without a value, it has passed on those of another generator. */
  yield(...value: unknown[]): void {
    if (this.yielded.length < MOST_YIELDED)
      this.yielded.push(value.length ? this.take(value[0]) : cut("yielded by another"));
    else this.yielded[MOST_YIELDED] = cut("too many");
  }

  throw(error: unknown): void {
    this.effects.fail(error);
    this.end({ raised: this.session.snapshot(INNER_ROOM).error(error) });
  }

  return(result: unknown, isAbandoned: boolean, hasInnerFunctions: boolean): void {
    if (this.ending) return;
    const last = this.given?.[1].at(-1);
    if (types.isPromise(result)) {
      this.promise = result;
      if (this.plan.drive === "plain") this.session.revise(this.plan, { drive: "await" });
    } else if (result === undefined && hasInnerFunctions && this.plan.drive === "plain" && typeof last === "function") {
      this.callback = this.session.foreign.has(last) ? last : undefined;
    }
    this.end(this.promise ? {} : { result: this.take(result), abandoned: isAbandoned });
  }

  /** What a function hands to the callback that it was given is its result. */
  callBack(callback: unknown, args: unknown[]): boolean {
    if (callback !== this.callback) return false;
    this.callback = undefined;
    this.end({ result: this.take(args) });
    for (const { args } of [this.before, this.after]) if (args?.length) args.at(-1)![1] = known("callback");
    return true;
  }

  /** Writes it, if all is known or it is `tooLate` to wait. */
  settle(tooLate = false): void {
    const settled = this.promise && peek(this.promise);
    if (settled) {
      this.promise = undefined;
      this.end(
        settled.isRejected
          ? { raised: this.session.snapshot(INNER_ROOM).error(settled.value) }
          : { result: this.take(settled.value) },
      );
    }
    const isKnown = this.effects.settle(!this.isOver) && this.ending && !this.promise && !this.callback;
    if (isKnown || tooLate) this.write();
  }

  private end(outcome: { result?: Value; raised?: Tagged; abandoned?: boolean }): void {
    const [self, args] = this.given!;
    const isMade = this.plan.role === "constructor";
    this.after = this.inputs(self, args);
    if (isMade && this.after.receiver) this.before.receiver = { ...(this.after.receiver as Tagged), fields: [] };
    this.ending = { ...outcome, end: this.session.tick(), seconds: (milliseconds() - this.started) / 1000 };
  }

  private write(): void {
    const { before, after, plan, parent } = this;
    const isUnfinished = !this.ending || this.promise !== undefined;
    const differs = (one: unknown, other: unknown) => other !== undefined && stringify(one) !== stringify(other);
    const isGenerator = plan.drive.endsWith("iterate");
    this.isWritten = true;
    this.given = this.promise = this.callback = undefined;
    this.session.write(this, {
      r: "call",
      id: this.id,
      symbol: plan.id,
      parent: parent?.id,
      flow: this.flow,
      quality:
        this.isLate || (isUnfinished && !isGenerator)
          ? "late"
          : this.isCut || this.effects.isCut
            ? "truncated"
            : undefined,
      ...before,
      receiver_after: differs(before.receiver, after.receiver) ? after.receiver : undefined,
      args_after: after.args?.filter((each, at) => differs(before.args[at], each)),
      ...(this.ending ?? { end: this.session.tick(), abandoned: isGenerator }),
      yielded: this.yielded,
      branches: [...this.branches],
      novel: this.novel,
      effects: this.effects.finished,
      state: this.state,
      closure: this.closure,
      outermost: this.isOutermost,
      // A test makes the subclass, and not its base.
      supporting: plan.role === "constructor" && parent?.plan.role === "constructor" && parent.isMaking(after.receiver),
      redacted: this.session.redactor.replaced > this.replacedBefore,
    });
  }

  /** A prototype may be filled under another name, and then only its use shows that a function is a method. */
  private receiverIn(self: unknown): unknown {
    const { plan, session } = this;
    if (plan.role !== "function" && plan.role !== "closure") return self;
    const member = plan.name.split(/[:.]/).at(-1)!;
    const isInherited = isObject(self) && prototypesOf(self).some((each) => stored(each, member) !== undefined);
    if (!isInherited || session.world.kindOf(self).origin !== "project") return undefined;
    session.revise(plan, { role: "method" });
    return self;
  }

  /** The static fields of its class that a program may set, as in `Decimal.precision = 5`. */
  private settingsOf(self: object): Fields {
    const { world } = this.session;
    const maker = [self, ...prototypesOf(self)].map((each) => stored(each, "constructor")).find(Boolean);
    const name = isObject(maker) && world.kindOf(self).origin === "project" && world.nameOf(maker);
    const keys = name ? Object.keys(maker).filter((key) => !isObject(stored(maker, key))) : [];
    return keys.slice(0, MOST_SETTINGS).map((key) => [`${name}.${key}`, this.snapshot().take(stored(maker, key), key)]);
  }

  private isMaking(receiver?: Value): boolean {
    const own = this.plan.name.replace(/\.constructor$/, "");
    return this.session.lineages.get((receiver as Tagged | undefined)?.type as string)?.includes(own) ?? false;
  }

  private inputs(self: unknown, given: unknown[]): Inputs {
    const { parameters } = this.plan;
    const [forSelf, forArgs] = [this.snapshot(), this.snapshot()];
    const count =
      parameters.at(-1)?.kind === "rest" && given.length >= parameters.length
        ? parameters.length
        : given.slice(0, parameters.length).findLastIndex((each) => each !== undefined) + 1;
    const taken = (value: unknown, name: string) => {
      const settled = types.isPromise(value) && peek(value);
      return settled && !settled.isRejected
        ? known("resolved", forArgs.take(settled.value, name))
        : forArgs.take(value, name);
    };
    const args = parameters
      .slice(0, count)
      .map(({ name, kind, type }, at): Fields[0] => [
        name,
        this.session.memberOf(type, given[at]) ?? taken(kind === "rest" ? given.slice(at) : given[at], name),
      ]);
    const receiver = self === undefined ? undefined : forSelf.take(self);
    this.isCut ||= forSelf.isCut || forArgs.isCut;
    return { receiver, args };
  }

  private take(value: unknown): Value {
    const snapshot = this.snapshot();
    const taken = snapshot.take(
      value,
      this.session.redactor.nameOfResult(this.plan.name.split(/[:.]/).at(-1)!, this.plan.role === "getter"),
    );
    this.isCut ||= snapshot.isCut;
    return taken;
  }

  private snapshot() {
    const room = this.isOutermost ? OUTER_ROOM : this.hasWholeHistory ? INNER_ROOM : SAMPLE_ROOM;
    return this.session.snapshot(room, this.effects, this.hasWholeHistory, this.plan);
  }
}
