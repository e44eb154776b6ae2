import * as fc from "fast-check";
import { expect, test } from "vitest";
import { amountText } from "../../core/controls/wording.ts";
import { asCode, editedTime, placeOf, toLocal } from "../../web/console/decisions/pasted.ts";
import { diffOf, nearChanges, withoutEnd } from "../../web/console/parts/line-diff.ts";
import { periodOf } from "../../web/console/summary/period.ts";
import { spelledOut } from "../../web/shared/unseen.ts";

// How the console reads and writes text, with no browser.

test.each(["a\r\nb\r\n", "❤️ 👩‍👩‍👧 👍🏽 🏳️‍🌈 1️⃣ 🇫🇷 🏴󠁧󠁢󠁳󠁣󠁴󠁿", "⚠️ ✅\ufe0f ☺\ufe0e", "tab\there"])(
  "%j shows as it is",
  (text) => {
    expect(spelledOut(text)).toBe(text);
  },
);

test.each([
  ["safe\rrm -rf", "safe⟨U+000D⟩rm -rf"],
  ["a\r\r\n", "a⟨U+000D⟩\r\n"],
  ["r\u200dm", "r⟨U+200D⟩m"],
  ["a\ufe0f", "a⟨U+FE0F⟩"],
  ["❤\ufe0f\ufe0f\ufe01", "❤\ufe0f⟨U+FE0F⟩⟨U+FE01⟩"],
  ["👍\u200d👍", "👍⟨U+200D⟩👍"],
  ["🏴\u{e0072}\u{e006d}\u{e007f}", "🏴⟨U+E0072⟩⟨U+E006D⟩⟨U+E007F⟩"],
])("%j has what is hidden spelled out", (text, shown) => {
  expect(spelledOut(text)).toBe(shown);
});

test("a diff holds both texts whole, and leaves out only unchanged lines", () => {
  const text = fc
    .array(fc.constantFrom("a < b", "a <= b", " ", "é", "\n", "\n", "\r\n", "👍"))
    .map((all) => all.join(""));
  const property = fc.property(text, text, (before, after) => {
    const lines = diffOf(before, after);
    const without = (change) => lines.flatMap((line) => (line.change === change ? [] : line.text)).join("");
    expect([without("added"), without("removed")]).toEqual([before, after]);
    for (const { text, parts } of lines) if (parts) expect(parts.join("")).toBe(withoutEnd(text));
    const near = nearChanges(lines);
    expect(near.filter(({ change }) => change)).toEqual(lines.filter(({ change }) => change));
    expect(near.reduce((sum, row) => sum + (typeof row === "number" ? row : 1), 0)).toBe(lines.length);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test("texts with too little in common get no diff", () => {
  const lines = (word) => Array.from({ length: 600 }, (_, n) => `${word} ${n}\n`).join("");
  expect(diffOf(lines("old"), lines("new"))).toBeUndefined();
});

const ID = `shop.enam-0.7.${"a".repeat(32)}`;
test.each([
  ['"call_7",', ["decisions", { gate: "tank", find: "call_7" }]],
  ["“call_7”", ["decisions", { gate: "tank", find: "call_7" }]],
  ["it's", ["decisions", { gate: "tank", find: "it's" }]],
  [`'${ID}'`, ["decisions", { gate: "shop", id: ID }]],
  [`<https://gate.example/console#decisions?gate=shop&id=${ID}>`, ["decisions", { gate: "shop", id: ID }]],
  [`https://gate.example/admin/gates/shop/decisions/${ID}`, ["decisions", { gate: "shop", id: ID }]],
  ["https://gate.example/console#approvals?id=shop.1", ["approvals", { id: "shop.1" }]],
  ["https://calls.example/7", ["decisions", { gate: "tank", find: "https://calls.example/7" }]],
])("a search for %s finds its place", (pasted, place) => {
  expect(placeOf(pasted, "tank")).toEqual(place);
});

test("codes, times, periods and amounts are read as they were meant", () => {
  expect(["rule_ask", "Score too low"].map(asCode)).toEqual(["RULE_ASK", "SCORE_TOO_LOW"]);
  const [exact, other] = ["2026-12-01T09:00:42.123Z", "2026-12-02T10:30:00.000Z"];
  expect([toLocal(exact), toLocal(other), undefined].map((local) => editedTime(local, exact))).toEqual([
    exact,
    other,
    undefined,
  ]);
  expect(periodOf({}, Date.parse(other))).toEqual({ since: "2026-11-25T10:30:00.000Z" });
  expect(periodOf({ since: "24h", until: other }, 0)).toEqual({ since: "2026-12-01T10:30:00.000Z", until: other });
  expect([amountText(4999.5, "USD"), amountText(1e300)]).toEqual(["4,999.5 USD", "1e300"]);
});
