import { expect, test } from "vitest";
import { redactor } from "../../core/ledger/redact.ts";

const request = () => ({
  candidates: [{ name: "pay", args: { pin: "a", to: "b" }, score: 0.5 }],
  context: { pin: "c", users: [{ mail: "d" }, { mail: "e" }] },
  world: { state: { pin: "f" }, inFlight: [{ move: { pin: "g" } }] },
});

test.each([
  ["pin", "acfg"],
  ["args.pin", "a"],
  ["context.pin", "c"],
  ["Context.PIN", "c"],
  ["ARGS.Pin", "a"],
  ["world.inflight.move", "g"],
  ["users.mail", "de"],
  ["context.users[1].mail", "e"],
  ["context.*.*.mail", "de"],
  ["context.mail", ""],
  ["context", "cde"],
  ["args", "ab"],
  ["candidates.args", "ab"],
  ["candidates", "ab"],
  ["mail", "de"],
  ["constructor.name", ""],
])("%s hides %j", (path, hidden) => {
  const sent = request();
  const kept = redactor([path])(sent);
  expect([..."abcdefg"].filter((value) => !JSON.stringify(kept).includes(`"${value}"`)).join("")).toBe(hidden);
  expect(Object.keys(kept.candidates[0].args)).toEqual(["pin", "to"]);
  expect(sent).toEqual(request());
});
