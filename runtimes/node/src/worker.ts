// Answers one JSON request a line. A child does the work, and is replaced if it dies or hangs.
import { type ChildProcess, fork } from "node:child_process";
import { createInterface } from "node:readline";
import { type Request, serve } from "./worker/jobs";

type Message = { at: number } | { reply: unknown };

const GRACE_SECONDS = 10;

let child: ChildProcess | undefined;

function answer(request: Request): Promise<unknown> {
  const own = (child ??= fork(__filename, process.argv.slice(2), { stdio: ["ignore", "ignore", "inherit", "ipc"] }));
  return new Promise((resolve) => {
    let at = 0;
    const watch = setTimeout(() => own.kill("SIGKILL"), (request.seconds + GRACE_SECONDS) * 1000);
    const end = (reply: unknown) => {
      clearTimeout(watch);
      own.removeAllListeners("message").removeAllListeners("exit");
      resolve(reply);
    };
    own.on("message", (message: Message) => {
      if ("reply" in message) return end(message.reply);
      at = message.at;
      watch.refresh();
    });
    own.on("exit", (_, signal) => {
      child = undefined;
      const failure = signal === "SIGKILL" ? `it takes more than ${request.seconds} s` : "it ends its process";
      end(request.do === "trial" ? { test: at, checks: null } : { failure });
    });
    own.send(request, () => {});
  });
}

async function supervise(): Promise<void> {
  for await (const line of createInterface({ input: process.stdin })) {
    process.stdout.write(`${JSON.stringify(await answer(JSON.parse(line)))}\n`);
  }
  child?.kill("SIGKILL");
}

if (process.send) serve(JSON.parse(process.argv[2]!));
else void supervise();
