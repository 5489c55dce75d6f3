// Has the Node whose inspector is at a loopback port load live.cjs. The order comes on standard input.
import { readFileSync } from "node:fs";
import { join } from "node:path";

async function knock(port: string, order: string): Promise<void> {
  const [target] = (await (await fetch(`http://127.0.0.1:${port}/json/list`)).json()) as { id: string }[];
  const socket = new WebSocket(`ws://127.0.0.1:${port}/${target!.id}`);
  const expression = `require(${JSON.stringify(join(__dirname, "live.cjs"))}).begin(${order})`;
  const request = { id: 1, method: "Runtime.evaluate", params: { expression, includeCommandLineAPI: true } };
  socket.addEventListener("open", () => socket.send(JSON.stringify(request)));
  socket.addEventListener("message", ({ data }) => {
    const problem = JSON.parse(data).result?.exceptionDetails?.exception?.description;
    if (problem) console.log(problem.split("\n")[0]);
    process.exit(problem ? 1 : 0);
  });
}

knock(process.argv[2]!, readFileSync(0, "utf8")).catch((error) => {
  console.log(`its inspector does not answer (${error})`);
  process.exit(1);
});
