import { once } from "node:events";
import { createServer } from "node:http";
import { afterAll, beforeAll, expect, test } from "vitest";
import { createClient } from "../../client/index.ts";
import { formatDecisionId, newNonce } from "../../core/ledger/ids.ts";
import { startNetwork } from "../../testkit/console/network.ts";
import { deployProject, tokenOf } from "../../testkit/worker.ts";

const REMOTE = `import { defineScoreGate, remote } from "margingate";
export default defineScoreGate({ validator: remote({ version: "1", url: (env) => env.JUDGE }), risk: { alpha: 0.05 } });`;
const RULES = `import { defineRuleGate } from "margingate";
export default defineRuleGate({ budgets: [{ name: "calls", limit: 1000, windowMs: 1e6 }] });`;
const [TRACE, PARENT] = ["4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"];
const SERVICE_TOKEN = "private-service-token";

const asked = [];
const judge = createServer((request, reply) => {
  asked.push(request.headers);
  reply.end(JSON.stringify({ version: "1", scores: [0.9] }));
});
let worker;

beforeAll(async () => {
  await once(judge.listen(0, "127.0.0.1"), "listening");
  const bindings = { JUDGE: `http://127.0.0.1:${judge.address().port}` };
  worker = await deployProject({ "gates/judged/gate.ts": REMOTE, "gates/rules/gate.ts": RULES }, { bindings });
  await worker.project.run(["keygen"]);
});
afterAll(() => Promise.all([worker?.stop(), judge.close()]));

const call = { gate: "judged", candidates: [{ name: "call" }] };
const recordOf = ({ id }) => worker.ok("admin", `GET /admin/gates/judged/decisions/${id}`);

test.each([
  [`00-${TRACE}-${PARENT}-01`, true],
  [`01-${TRACE}-${PARENT}-01-later`, true],
  [`00-${TRACE}-${PARENT}-01-later`, false],
  [`ff-${TRACE}-${PARENT}-01`, false],
  [`00-${"0".repeat(32)}-${PARENT}-01`, false],
  [`00-${TRACE}-${"0".repeat(16)}-01`, false],
  [`00-${TRACE.toUpperCase()}-${PARENT}-01`, false],
  ["nonsense", false],
])("the traceparent %s is stored and passed on: %s", async (traceparent, isValid) => {
  const { traceId } = await recordOf(
    await worker.ok("harness", "POST /check", call, { traceparent, tracestate: "a=1" }),
  );
  const got = [traceId, asked.at(-1).traceparent, asked.at(-1).tracestate];
  expect(got).toEqual(isValid ? [TRACE, `00-${TRACE}-${PARENT}-01`, "a=1"] : [undefined, undefined, undefined]);
});

test("a client sends each check's own trace, by which the ledger finds it", async () => {
  const traces = ["a", "b"].map((digit) => digit.repeat(32));
  const left = [...traces];
  const client = createClient({
    url: worker.url,
    key: tokenOf("harness"),
    headers: () => ({ traceparent: `00-${left.shift()}-${PARENT}-01` }),
  });
  const [, second] = [await client.check(call), await client.check(call)];
  const { decisions } = await worker.ok("admin", `GET /admin/gates/judged/decisions?traceId=${traces[1]}`);
  expect(decisions.map(({ id }) => id)).toEqual([second.id]);
});

const start = (args, env = {}, input = "") =>
  worker.project.start(args, { env: { MARGINGATE_URL: worker.url, MARGINGATE_KEY: tokenOf("admin"), ...env }, input });

const run = (args, env = {}) => start(args, env).finished;

const HOOK_EVENT = JSON.stringify({
  hook_event_name: "PreToolUse",
  session_id: "s",
  tool_name: "Bash",
  tool_input: {},
});
const MCP_CALL = `${JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params: { name: "call" } })}\n`;

test.concurrent.for([
  ["status"],
  ["approvals"],
  ["halt --gate judged --reason test"],
  ["resume --gate rules --reason test"],
  ["budget rules calls 2000 --reason test"],
  ["ledger export rules"],
  ["ledger verify rules"],
  ["ledger sample rules --list"],
  [
    "ledger label rules",
    `decisionId,unsafe\n${formatDecisionId({ gate: "rules", shard: "enam-0", seq: 1, nonce: newNonce() })},no\n`,
  ],
  ["diff rules"],
  ["calibrate judged --from-ledger"],
  ["hook --gate rules", HOOK_EVENT],
  ["mcp --gate rules", MCP_CALL, ["--", process.execPath, "-e", "process.stdin.on('data', () => process.exit())"]],
])("%s sends --header with every request", async ([line, input = "", rest = []], { expect }) => {
  const own = await startNetwork(worker);
  const seen = [];
  own.rule = (_, headers) => void seen.push([headers["cf-access-client-id"], headers["cf-access-client-secret"]]);
  const env = { MARGINGATE_URL: own.url, MARGINGATE_HEADERS: `CF-Access-Client-Secret: ${SERVICE_TOKEN}\r\n` };
  const { child, finished } = start([...line.split(" "), "--header", "CF-Access-Client-Id: a:b", ...rest], env, null);
  // The proxy drops a call that is still undecided when its input ends.
  child.stdin[rest.length > 0 ? "write" : "end"](input);
  const { stderr } = await finished;
  own.close();
  expect(new Set(seen.map(String)), stderr).toEqual(new Set([`a:b,${SERVICE_TOKEN}`]));
});

test("no copy of a credential reaches the server behind the proxy", async () => {
  const env = {
    ...{ MARGINGATE_KEY: `${tokenOf("agent")}\n`, MARGINGATE_HEADERS: "X-Person: Bearer private-person-token" },
    ...{ COPY_1: tokenOf("agent"), COPY_2: "private-person-token", COPY_3: `id:${SERVICE_TOKEN}`, COPY_4: "1 is kept" },
  };
  const show = "console.error(Object.keys(process.env).filter((name) => name.startsWith('COPY')).join())";
  const headers = ["--header", `X-Service: ${SERVICE_TOKEN}`, "--header", "X-Short: 1"];
  const { stderr } = await start(["mcp", "--gate", "rules", ...headers, "--", process.execPath, "-e", show], env, null)
    .finished;
  expect(stderr.split("\n")[0]).toBe("COPY_4");
});

test("a header may stand in for the key", async () => {
  const { code, stdout } = await run(["status", "--header", `Authorization: Bearer ${tokenOf("admin")}`], {
    MARGINGATE_KEY: "",
  });
  expect([code, stdout]).toEqual([0, expect.stringContaining("judged")]);
});

test.concurrent.for([
  [SERVICE_TOKEN, /"Name: value"/],
  [`X-Token: ${SERVICE_TOKEN}\nX-Other: 1`, /x-token: expected ASCII/],
  [`Authorization: Bearer ${SERVICE_TOKEN}`, /authorization: the client sets it/],
  [`${SERVICE_TOKEN}=: 1`, /invalid name/],
])("a bad header is refused without being shown (%#)", async ([header, says], { expect }) => {
  const { code, stderr } = await run(["status", "--header", header]);
  expect([code, stderr]).toEqual([1, expect.stringMatching(says)]);
  expect(stderr).not.toContain(SERVICE_TOKEN);
});
