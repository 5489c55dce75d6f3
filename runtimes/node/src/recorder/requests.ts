// Makes a flow of each request that a server answers, and writes down what was asked and what was sent back.
import { AsyncLocalStorage } from "node:async_hooks";
import { isUtf8 } from "node:buffer";
import { subscribe } from "node:diagnostics_channel";
import type { IncomingMessage, ServerResponse } from "node:http";
import { cut, type Fields, type Value } from "../values/format";
import { stored } from "../values/world";
import { before, Body } from "./messages";
import { now, parse } from "./natives";
import type { Session } from "./session";

const [MOST_KEPT, MOST_OF_A_ROUTE, ROOM] = [300, 40, 5000];
const NOT_CHOSEN = /^(date|connection|keep-alive|content-length|transfer-encoding|etag|x-powered-by|set-cookie)$/;

/** A request that is being answered. */
export interface Exchange {
  flow: string;
  /** Whether its calls are recorded. Another is kept only if it takes a new branch. */
  isWhole: boolean;
  isWanted: boolean;
  calls: number;
  novel: string[];
  /** The latest function that the framework called. */
  handler?: string;
  route?: string;
}

type Pairs = [name: string, value: string][];

export class Requests {
  private readonly storage = new AsyncLocalStorage<Exchange>();
  private readonly kept = new Map<string, number>();
  private total = 0;
  private hasFastify = false;

  constructor(private readonly session: Session) {
    subscribe("http.server.request.start", (message) => {
      const { request, response } = message as { request: IncomingMessage; response: ServerResponse };
      if (session.hasFiles) session.safely(() => this.begin(request, response));
    });
    subscribe("fastify.initialization", () => (this.hasFastify = true));
    subscribe("tracing:fastify.request.handler:start", (message) => {
      if (this.current) this.current.route = stored(stored(message, "route"), "url") as string;
    });
  }

  get current(): Exchange | undefined {
    return this.storage.getStore();
  }

  /** Following a context slows every promise. */
  end(): void {
    this.storage.disable();
  }

  private begin(request: IncomingMessage, response: ServerResponse): void {
    const { session, storage } = this;
    const [id, started, address, headers] = [session.tick(), now() / 1000, request.url ?? "/", request.rawHeaders];
    const way = `${request.method} ${address.replace(/\?.*/, "").replace(/[^/]*\d[^/]*/g, "")}`;
    const hasRoom = this.total < MOST_KEPT && (this.kept.get(way) ?? 0) < MOST_OF_A_ROUTE;
    const isWhole = hasRoom || session.focus !== undefined;
    const exchange: Exchange = { flow: `request:${id}`, isWhole, isWanted: false, calls: 0, novel: [] };
    const [asked, sent] = [new Body(), new Body()];
    if (hasRoom) this.kept.set(way, (this.kept.get(way) ?? 0) + 1);
    this.total += Number(hasRoom);
    storage.enterWith(exchange);
    before(request, "emit", () => session.hasFiles && storage.enterWith(exchange));
    before(request, "push", (chunk, encoding) => asked.add(chunk, encoding));
    for (const name of ["write", "end"]) before(response, name, (chunk, encoding) => sent.add(chunk, encoding));
    before(response, "emit", (event) => {
      const isKept = session.focus ? exchange.isWanted : isWhole || exchange.novel.length > 0;
      if (event !== "finish" || !isKept) return;
      const given = headers.flatMap((name, at): Pairs => (at % 2 ? [] : [[name.toLowerCase(), headers[at + 1]!]]));
      session.safely(() => this.write({ id, started }, exchange, [request, address, given, asked], [response, sent]));
    });
  }

  private write(
    when: { id: number; started: number },
    { flow, isWhole, novel, handler = "", route }: Exchange,
    [request, address, headers, asked]: [IncomingMessage, string, Pairs, Body],
    [response, sent]: [ServerResponse, Body],
  ): void {
    const { session } = this;
    const lines = String(stored(response, "_header")).split("\r\n").slice(1, -2);
    const replied = lines.map((line): Pairs[0] => [line.split(":")[0]!.toLowerCase(), line.replace(/^.*?: /, "")]);
    const named = (pairs: Pairs, name: string) => pairs.flatMap(([own, value]) => (own === name ? value : []));
    const [path, query = ""] = address.split(/\?(.*)/s) as [string, string?];
    const pattern = stored(stored(request, "route"), "path");
    const isExpress = stored(request, "res") === response;
    const setCookies = named(replied, "set-cookie").map((each) => each.split(";")[0]!);
    const said = {
      query: this.fields(new URLSearchParams(query)),
      headers: this.fields(headers.filter(([name]) => name !== "cookie")),
      cookies: this.cookies(named(headers, "cookie").flatMap((each) => each.split(/;\s*/))),
      body: this.content(asked.whole, named(headers, "content-type").join()),
      reply_headers: this.fields(replied.filter(([name]) => !NOT_CHOSEN.test(name))),
      set_cookies: this.cookies(setCookies),
      reply:
        sent.whole && !named(replied, "content-encoding").length
          ? this.content(sent.whole, named(replied, "content-type").join())
          : undefined,
      path: session.redactor.text(path),
    };
    const [method, status] = [request.method, response.statusCode];
    session.trace.append(
      { r: "flow", id: flow, kind: "request", label: `${method} ${said.path}`, outcome: String(status) },
      {
        r: "request",
        ...when,
        ...said,
        end: session.tick(),
        flow,
        method,
        status,
        quality: isWhole ? undefined : "late",
        service: { interface: "node", framework: isExpress ? "express" : this.hasFastify ? "fastify" : "" },
        route: typeof pattern === "string" ? `${stored(request, "baseUrl") ?? ""}${pattern}` : route,
        handler: handler.replace("::", ":"),
        novel,
      },
    );
  }

  private content(bytes: Buffer | undefined, type: string): { form: string; value: Value } | undefined {
    if (!bytes) return { form: "text", value: cut("too big") };
    if (!bytes.length) return undefined;
    const take = (value: unknown) => this.session.snapshot(ROOM).take(value);
    if (!isUtf8(bytes)) return { form: "bytes", value: take(bytes) };
    if (type.includes("x-www-form-urlencoded"))
      return { form: "form", value: { t: "table", entries: this.fields(new URLSearchParams(bytes.toString())) } };
    try {
      if (/json\b/.test(type)) return { form: "json", value: take(parse(bytes.toString())) };
    } catch {
      // A client may send anything under that name.
    }
    return { form: "text", value: take(bytes.toString()) };
  }

  private fields(pairs: Iterable<Pairs[0]>): Fields {
    return Array.from(pairs, ([name, value]) => [name, this.session.redactor.text(value, name)]);
  }

  private cookies(texts: string[]): Fields {
    return texts
      .map((each) => this.session.redactor.text(each, "cookie").split(/=(.*)/s, 2))
      .map(([name, value = ""]) => [name!, value]);
  }
}
