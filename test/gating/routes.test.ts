import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { readRoutes, routeOf } from "../../hosts/routes.ts";
import { makeProject } from "../../testkit/project.ts";

const project = await makeProject();
afterAll(project.remove);

function read(text) {
  project.write("tools.json", text);
  return readRoutes(join(project.dir, "tools.json"));
}
const withTools = (...tools) => read(JSON.stringify({ version: 1, tools }));

test("the first entry that matches the whole name decides, and only * is special", async () => {
  const routes = await withTools(
    { match: ["mcp__*__drop*", "a.b"], always: "deny" },
    { match: "mcp__*", gate: "remote" },
    { match: "Read", always: "allow" },
  );
  const expected = {
    mcp__db__drop_table: "deny",
    "mcp__db\n__drop": "deny",
    mcp__db__query: "remote",
    Read: "allow",
    ReadAll: "deny",
    "Read\n": "deny",
    read: "deny",
    constructor: "deny",
  };
  for (const [name, outcome] of Object.entries(expected)) {
    const route = routeOf(routes, name);
    expect(route.gate ?? route, name).toBe(outcome);
  }
  const dotted = await withTools({ match: "a.b", always: "allow" });
  expect(["a.b", "aXb"].map((name) => routeOf(dotted, name))).toEqual(["allow", "deny"]);
});

test("a file saved on Windows reads the same", async () => {
  const text = JSON.stringify({ version: 1, tools: [{ match: "*", gate: "g" }] }, null, 2);
  expect(await read(`\uFEFF${text.replaceAll("\n", "\r\n")}`)).toEqual(await read(text));
});

test.each([
  [{ match: "a" }, 'tools.0: expected either "gate"'],
  [{ match: "a", gate: "g", always: "allow" }, 'tools.0: expected either "gate"'],
  [{ match: "a", gate: "g", evidnce: ["x"] }, 'tools.0: Unrecognized key: "evidnce"'],
  [{ match: "a", gate: "g", evidence: "node x.js" }, "tools.0.evidence: expected a program and its arguments"],
  [{ match: "Edit|Write", always: "deny" }, "put several names in a list"],
  [{ match: "Bash ", always: "deny" }, "tools.0.match.0: expected a tool's name"],
  [{ match: "Bash(rm:*)", always: "deny" }, "tools.0.match.0: expected a tool's name"],
  [{ match: "mcp__.*", always: "deny" }, "tools.0.match.0: expected a tool's name"],
  [{ match: "a", gate: "g", session: { id: "s", read: ["x"], refresh: "never" } }, "tools.0.session.refresh"],
  [{ match: "a", gate: "g", session: { id: "s", refresh: "always" } }, 'refresh "always" needs "read"'],
  [{ match: [], always: "deny" }, "tools.0.match"],
])("%j is refused", async (route, message) => {
  await expect(withTools(route)).rejects.toThrow(message);
});
