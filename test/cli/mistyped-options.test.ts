import { execFile } from "node:child_process";
import { expect, test } from "vitest";
import { BASE_ENV, COMMAND } from "../gating/fixtures.ts";

const SECRET = ["hunter", "2", "value"].join("");
// No case gets as far as a request.
const ENV = { ...BASE_ENV, MARGINGATE_KEY: "a-key", MARGINGATE_URL: "http://127.0.0.1:18799" };
const EVENT = JSON.stringify({ hook_event_name: "PreToolUse", tool_name: "Bash", tool_input: {}, session_id: "s" });

function run(args) {
  return new Promise((resolve) => {
    const child = execFile(process.execPath, [COMMAND, ...args], { env: ENV }, (error, stdout, stderr) =>
      resolve({ code: error?.code ?? 0, stdout, stderr }),
    );
    child.stdin.on("error", () => {}).end(EVENT);
  });
}

const MISTAKES = [
  [[`--headers=Authorization: Bearer ${SECRET}`], "unknown option '--headers…'"],
  [[`--key='\n${SECRET}`], "unknown option '--key…'"],
  [[`--header X-Key: ${SECRET}`], "unknown option '--header…'"],
  [[`-H${SECRET}`], "unknown option '-H…'"],
  [["--headers", SECRET], "Did you mean --header?"],
  [["--url", `--key=${SECRET}`], "'--url <url>' argument missing"],
  [["--url", `http://me:${SECRET}@127.0.0.1:18799`], "no credentials"],
  [["--url", `http://127.0.0.1:18799/ --key=${SECRET}`], "an address alone"],
  [["--header", SECRET], "Name: value"],
];

test.concurrent.for(MISTAKES)("the hook denies, and quotes no value (%#)", async ([flags, says], { expect }) => {
  const { stdout, stderr } = await run(["hook", "--gate", "g", ...flags]);
  expect(JSON.parse(stdout).hookSpecificOutput.permissionDecision).toBe("deny");
  expect(stderr).toContain(says);
  expect(stdout + stderr).not.toContain(SECRET);
});

test.concurrent.for([
  [`--key=${SECRET}`, "status"],
  [`MARGINGATE_KEY=${SECRET}`, "status"],
  ["status", `--json=${SECRET}`],
  ["ledger", "verify", "g", `--key=${SECRET}`],
  ["ledger", "export", "--header", "X-Key:", SECRET],
  ["serve", "--port", `--key=${SECRET}`],
  ["mcp", "--gate", "g", `--headers=${SECRET}`, "--", "node"],
  ["mcp", "--gate", "g", "--header", "X-Key:", SECRET, "--", "node"],
])("nor does any other command (%#)", async (args, { expect }) => {
  const { code, stdout, stderr } = await run(args);
  expect(code).toBe(2);
  expect(stdout + stderr).not.toContain(SECRET);
});

test("a key that is taken for a file or a gate is masked", async () => {
  const key = `mg_${SECRET.repeat(4)}`;
  const { stderr } = await run(["validate", key]);
  expect(stderr).toContain("[redacted margingate key]");
  expect(stderr).not.toContain(SECRET);
});

test("a word with no value is still named", async () => {
  expect((await run(["statsu"])).stderr).toMatch(/unknown command 'statsu'\n\(Did you mean status/);
});
