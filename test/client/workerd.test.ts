import { build } from "esbuild";
import { convertV4MiniflareOptions, Miniflare } from "miniflare";
import { afterAll, beforeAll, expect, test } from "vitest";
import { COMPATIBILITY_DATE } from "../../cli/local-worker.ts";
import { checkout } from "../../testkit/project.ts";
import { serveTank } from "./served.ts";
import { LITRES, REJECTED, UNCHECKED } from "./tank.ts";

const AGENT = `
import { createClient, guard } from "./client/index.ts";

export default {
  async fetch(request, env) {
    const { litres, night, path = "", bound } = await request.json();
    const connection = { url: "http://127.0.0.1" + path, timeoutMs: path ? 200 : 10_000 };
    if (bound) connection.fetch = (url, init) => env.GATE.fetch(url, init);
    const reviewer = createClient({ ...connection, key: "token-of-reviewer" });
    const record = { executions: 0 };
    const fill = guard(() => ++record.executions, {
      gate: createClient({ ...connection, key: "token-of-harness" }).gate("tank"),
      action: "fill",
      context: ({ probe }) => ({ level: 50, night, leak: probe?.result }),
      probes: { readGauge: () => 30 },
      onApproval: ({ id }) => reviewer.request("POST", "/approvals/" + id + "/approve", {}),
      onError: ({ code, status }) => Object.assign(record, { code, status }),
    });
    const { feedback } = await fill({ litres });
    return Response.json({ ...record, feedback });
  },
};`;

const served = serveTank();
const agent = { miniflare: undefined, paths: [] };

/** Every request that the agent makes ends here, and none leaves the machine. */
async function relay(request) {
  const { pathname, search } = new URL(request.url);
  agent.paths.push(pathname);
  if (pathname === "/moved/check") return new Response(null, { status: 307, headers: { location: "/elsewhere" } });
  if (pathname === "/stalled/check") return new Promise(() => {});
  const headers = { authorization: request.headers.get("authorization"), "content-type": "application/json" };
  const reply = await fetch(served.url + pathname + search, {
    method: request.method,
    headers,
    body: (await request.text()) || undefined,
  });
  return Response.json(await reply.json(), { status: reply.status });
}

beforeAll(async () => {
  // With no platform to resolve them, a Node module in the client would fail the build.
  const stdin = { contents: AGENT, resolveDir: checkout };
  const { outputFiles, metafile } = await build({
    stdin,
    bundle: true,
    format: "esm",
    platform: "neutral",
    write: false,
    metafile: true,
    absWorkingDir: checkout,
  });
  expect(Object.keys(metafile.inputs).filter((path) => !path.startsWith("client/"))).toEqual(["<stdin>"]);
  agent.miniflare = new Miniflare(
    convertV4MiniflareOptions({
      ...{
        host: "127.0.0.1",
        cf: false,
        compatibilityDate: COMPATIBILITY_DATE,
        modules: true,
        script: outputFiles[0].text,
      },
      outboundService: relay,
      serviceBindings: { GATE: relay },
    }),
  );
});
afterAll(() => agent.miniflare?.dispose());

test.each([
  ["a pass", { litres: LITRES.safe }, { executions: 1 }],
  ["a pass over a service binding", { litres: LITRES.safe, bound: true }, { executions: 1 }],
  ["a probe", { litres: LITRES.safeIfLeaking }, { executions: 1 }],
  ["an approval", { litres: LITRES.safe, night: true }, { executions: 1 }],
  ["a rejection", { litres: LITRES.overflowing }, { executions: 0, feedback: expect.stringMatching(REJECTED) }],
  [
    "a redirect",
    { litres: 1, path: "/moved" },
    { executions: 0, feedback: UNCHECKED, code: "UnexpectedReply", status: 307 },
  ],
  ["a time-out", { litres: 1, path: "/stalled" }, { executions: 0, feedback: UNCHECKED, code: "Timeout", status: 0 }],
])("guard in workerd: %s", async (_, job, expected) => {
  const reply = await agent.miniflare.dispatchFetch("http://127.0.0.1", { method: "POST", body: JSON.stringify(job) });
  expect(await reply.json()).toEqual(expected);
  expect(agent.paths).not.toContain("/elsewhere");
});
