// Evaluates expressions in the Node whose inspector is at an address. Each comes as a line of JSON, and gets one in reply.
import { createInterface } from "node:readline";

function tell(reply: { value?: unknown; problem?: string }): void {
  console.log(JSON.stringify(reply));
}

function giveUp(problem: string): never {
  tell({ problem });
  process.exit(1);
}

async function knock(address: string): Promise<void> {
  const [target] = (await (await fetch(`http://${address}/json/list`)).json()) as { id: string }[];
  const socket = new WebSocket(`ws://${address}/${target!.id}`);
  socket.addEventListener("close", () => giveUp("its inspector has hung up"));
  socket.addEventListener("message", ({ data }) => {
    const { id, result, error } = JSON.parse(data);
    const problem = error?.message ?? result?.exceptionDetails?.exception?.description;
    if (id)
      tell(problem ? { problem: problem.split("\n")[0].replace(/^Error: /, "") } : { value: result.result.value });
  });
  await new Promise((resolve) => socket.addEventListener("open", resolve));
  for await (const line of createInterface({ input: process.stdin })) {
    const params = {
      expression: JSON.parse(line),
      includeCommandLineAPI: true,
      awaitPromise: true,
      returnByValue: true,
    };
    socket.send(JSON.stringify({ id: 1, method: "Runtime.evaluate", params }));
  }
  process.exit(0);
}

knock(process.argv[2]!).catch((error) => giveUp(`its inspector does not answer (${error.cause?.code ?? error})`));
