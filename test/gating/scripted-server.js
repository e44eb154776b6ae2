import { appendFileSync } from "node:fs";

// Keeps every byte that it gets in the file named in RUN_LOG. It prints the `say` of a message as it is, and answers
// any other request with the least that it can.

let rest = "";
for await (const chunk of process.stdin.setEncoding("latin1")) {
  appendFileSync(process.env.RUN_LOG, chunk, "latin1");
  const lines = (rest + chunk).split("\n");
  rest = lines.pop();
  for (const line of lines) {
    const { method, params } = JSON.parse(line);
    const { say, hugeReplyTo, die } = params?.arguments ?? params ?? {};
    const id = /"id" ?: ?([^,}]+)/.exec(line)?.[1];
    if (say !== undefined) process.stdout.write(say, "latin1");
    else if (hugeReplyTo) {
      for (const part of ['{"result":"', Buffer.alloc(2 ** 28, "x"), `","jsonrpc":"2.0","id":${hugeReplyTo}}\n`])
        process.stdout.write(part);
    } else if (method && id) {
      const result =
        method === "initialize" ? { ...params, serverInfo: params.clientInfo, capabilities: { tools: {} } } : {};
      process.stdout.write(`{"jsonrpc":"2.0","id":${id},"result":${JSON.stringify(result)}}\n`);
    }
    if (die) process.exit(3);
  }
}
