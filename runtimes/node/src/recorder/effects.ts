// What one recorded call has asked of the outside, and the answers.
import { types } from "node:util";
import type { FunctionPlan, Site } from "../instrument/plan";
import { cut, isObject, known, type Tagged, type Value } from "../values/format";
import { prototypesOf, stored } from "../values/world";
import { intercept } from "./natives";
import { peek } from "./promises";
import type { Session } from "./session";

const [MOST_EFFECTS, MOST_DRAWS, MOST_FIELDS, ROOM] = [200, 12, 8, 600];

interface Effect {
  at?: number;
  kind: string;
  answer?: Value;
  raised?: Tagged;
  [field: string]: unknown;
}

/** The reading of each response's body. */
const bodies = new WeakMap<object, [form: string, promise: object]>();
let followsBodies = false;

export class Effects {
  isCut = false;
  private readonly all: Effect[] = [];
  private readonly asked: [probe: number, effect?: Effect][] = [];
  private readonly awaited = new Map<Effect, object>();
  private readonly unread = new Map<Effect, Response>();
  private readonly timers = new Map<Effect, object>();
  private readonly looked = new Set<object>();

  constructor(
    private readonly session: Session,
    private readonly of: FunctionPlan,
  ) {}

  get hasRoom(): boolean {
    this.isCut ||= this.all.length >= MOST_EFFECTS;
    return this.all.length < MOST_EFFECTS;
  }

  /** A long list of random draws is no use to a test; what they lead to gets a matcher. */
  get finished(): Effect[] {
    const others = this.all.filter(({ kind }) => kind !== "random");
    return this.all.length - others.length > MOST_DRAWS ? others : this.all;
  }

  add(effect: Effect): Effect {
    if (this.hasRoom) this.all.push(Object.assign(effect, { at: this.session.tick() }));
    return effect;
  }

  /** Before the call at a site. Says whether it goes to a collaborator. */
  ask(probe: number, { kind, path }: Site, root: unknown): boolean {
    if (kind === "environment") {
      for (const target of path.filter((name) => !this.all.some((each) => each.target === name))) {
        this.add({ kind, target, answer: this.take(process.env[target], target) });
      }
      return true;
    }
    const [on, member] = (this.hasRoom && this.collaborator(root, path)) || [];
    if (on) this.asked.push([probe, { kind: "object", on: this.session.world.serialOf(on), member }]);
    return on !== undefined;
  }

  /** After it. `args` are given only if they are mere names and literals. */
  answer(probe: number, { kind, path }: Site, value: unknown, args: unknown[]): void {
    if (!this.hasRoom) return;
    if (kind === "clock") return void this.add({ kind, target: "Date.now", answer: moment(value) });
    if (kind === "sleep") return void (isObject(value) && this.timers.set({ at: this.session.tick(), kind }, value));
    if (kind === "network") followBodies();
    const effect =
      kind === "member"
        ? this.asked.at(-1)?.[0] === probe && this.asked.pop()![1]
        : { kind, target: path.join(".").replace("globalThis.", "") };
    if (!effect) return;
    this.add(
      Object.assign(effect, {
        args: args.some(isObject) ? [] : args.map((each) => this.take(each)),
        awaited: types.isPromise(value),
      }),
    );
    if (types.isPromise(value)) this.awaited.set(effect, value);
    else Object.assign(effect, { answer: this.take(value, path.at(-1)) });
  }

  /** From a program or a server. */
  got(kind: "process" | "network", target: string, given: unknown, error?: unknown): void {
    const thrown = error && this.session.snapshot(ROOM).error(error);
    this.add({ kind, target, ...(thrown ? { raised: thrown as Tagged } : { answer: this.take(given) }) });
  }

  /** The last call that was asked for has thrown. */
  fail(error: unknown): void {
    const [, effect] = this.asked.splice(0).at(-1) ?? [];
    if (effect) this.add({ ...effect, raised: this.session.snapshot(ROOM).error(error) });
  }

  /** Looks at the promises among the answers. Says whether all is known, given whether a body `mayYetBeRead`. */
  settle(mayYetBeRead: boolean): boolean {
    for (const [effect, promise] of this.awaited) {
      const { isRejected, value } = peek(promise) ?? {};
      if (isRejected === undefined) continue;
      this.awaited.delete(effect);
      if (isRejected) effect.raised = this.session.snapshot(ROOM).error(value);
      else if (effect.kind === "network" && value instanceof Response) this.unread.set(effect, value);
      else effect.answer = this.take(value, effect.member as string | undefined);
    }
    for (const [effect, response] of this.unread) {
      const [form = "text", promise] = bodies.get(response) ?? [];
      const read = promise && peek(promise);
      const body = !read ? "" : read.isRejected ? cut("its body could not be read") : this.take(read.value);
      effect.answer = known("response", read ? form : "text", body, response.status);
      if (read) this.unread.delete(effect);
    }
    for (const [effect, timer] of this.timers) {
      if (stored(timer, "_destroyed") === false) continue;
      this.timers.delete(effect);
      // One that was cleared was a time limit, which a test has no need to wait for.
      const seconds = Number(stored(timer, "_idleTimeout")) / 1000;
      if (seconds > 0 && this.hasRoom)
        this.all.push({ ...effect, target: "setTimeout", args: [seconds], answer: null });
    }
    return (
      !this.awaited.size &&
      !this.timers.size &&
      ![...this.unread.values()].some((each) => mayYetBeRead || bodies.has(each))
    );
  }

  /** Reading a property leaves no trace, so those that the project's code names are taken as read. */
  look(collaborator: object): void {
    if (this.looked.has(collaborator) || this.looked.size > MOST_FIELDS || types.isProxy(collaborator)) return;
    this.looked.add(collaborator);
    const names = Object.keys(collaborator).filter((name) => this.session.members.has(name) && !name.startsWith("_"));
    for (const member of names.slice(0, MOST_FIELDS)) {
      const value = stored(collaborator, member);
      if (value === undefined || typeof value === "function") continue;
      const snapshot = this.session.snapshot(ROOM / 10, this, undefined, this.of);
      const effect = {
        kind: "object",
        on: this.session.world.serialOf(collaborator),
        member,
        access: "get",
        answer: snapshot.take(value, member),
      };
      if (!snapshot.isCut) this.add(effect);
    }
  }

  private take(value: unknown, name?: string): Value {
    return this.session
      .snapshot(ROOM, this, undefined, this.of)
      .take(
        value,
        name && this.session.redactor.isSecretName(name) ? name : this.session.redactor.nameOfResult(name ?? ""),
      );
  }

  private collaborator(root: unknown, path: string[]): [object, string] | undefined {
    const { foreign } = this.session;
    let owner = root;
    for (const [at, name] of path.entries()) {
      if (!isObject(owner)) return undefined;
      if (foreign.has(owner) && at === path.length - 1) return [owner, name];
      owner = [owner, ...prototypesOf(owner)].map((each) => stored(each, name)).find((each) => each !== undefined);
    }
    return isObject(owner) && foreign.has(owner) ? [owner, ""] : undefined;
  }
}

function moment(value: unknown): Value {
  const date = new Date(typeof value === "number" ? value : Date.prototype.getTime.call(value));
  const digits = date.toISOString().split(/\D/).slice(0, 6).map(Number);
  return { ...known("datetime", ...digits), named: [["tzinfo", known("utc")]] };
}

function followBodies(): void {
  if (followsBodies) return;
  followsBodies = true;
  for (const form of ["json", "text"]) {
    intercept(Response.prototype, form, (_, read, self) => {
      const promise = read() as object;
      bodies.set(self as object, [form, promise]);
      return promise;
    });
  }
}
