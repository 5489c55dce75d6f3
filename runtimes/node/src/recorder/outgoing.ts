// Notes the replies that a recorded call gets through `http` and `https`, as under axios.
import { subscribe } from "node:diagnostics_channel";
import type { ClientRequest, IncomingMessage } from "node:http";
import { brotliDecompressSync, unzipSync } from "node:zlib";
import { before, Body } from "./messages";
import type { Session } from "./session";

export function watchOutgoing(session: Session): void {
  subscribe("http.client.response.finish", (message) => {
    const { request, response } = message as { request: ClientRequest; response: IncomingMessage };
    // A library sends it a few turns after the project has asked, when no call is running.
    const [call, body] = [session.latestWaiting(), new Body()];
    if (!call) return;
    before(response, "push", (chunk, encoding) => {
      body.add(chunk, encoding);
      if (chunk !== null || !body.whole) return;
      session.safely(() => {
        const { "content-encoding": packing, "content-type": type = "text/plain" } = response.headers;
        const unpack = packing === "br" ? brotliDecompressSync : packing ? unzipSync : (bytes: Buffer) => bytes;
        const reply = { status: response.statusCode, type, text: unpack(body.whole!).toString() };
        call.effects.got("network", `node:${request.protocol.replace(":", "")}`, reply);
      });
    });
  });
}
