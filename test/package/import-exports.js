// tools/check-package.sh runs this beside the installed package, with the machine's Node.
import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { gateTools } from "margingate/ai";
import { createClient, GateError, RefusedError } from "margingate/client";
import { z } from "zod";

const { exports } = createRequire(import.meta.url)("margingate/package.json");
// Durable Objects load only in workerd.
const inNode = Object.keys(exports).filter((path) => !["./package.json", "./worker/objects"].includes(path));
for (const path of inNode) {
  const exported = Object.entries(await import(`margingate${path.slice(1)}`));
  assert.notEqual(exported.length, 0, `${path} exports nothing`);
  // A bundler renames what clashes, and the new name would show in stack traces.
  for (const [name, value] of exported) if (typeof value === "function") assert.equal(value.name || name, name);
}

// An adapter throws the client's own classes.
const fetch = async () => new Response(null, { status: 401 });
const gate = createClient({ url: "http://127.0.0.1", key: "key", fetch }).gate("tank");
const options = { gate, onError() {} };
assert.throws(() => gateTools({ fill: {} }, options), GateError);
const { tools } = gateTools({ fill: { inputSchema: z.object({}), execute() {} } }, options);
await assert.rejects(tools.fill.execute({}, { toolCallId: "1", messages: [] }), RefusedError);
