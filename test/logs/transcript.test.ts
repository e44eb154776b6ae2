import * as fc from "fast-check";
import { expect, test } from "vitest";
import { lastMessages, SENT_BYTES, TRANSCRIPT_BYTES } from "../../client/transcript.ts";
import { hider, keptTranscript } from "../../core/ledger/conversation.ts";
import { calling, user } from "./support.ts";

const CARD = "4111111111111111";
const hide = hider({ redact: ["card", "customer.ssn"], maskSecrets: true });
const said = [
  { role: "user", content: "Refund it" },
  { role: "assistant", content: "Looking." },
  { role: "tool_call", name: "find", content: '{"order":7}' },
  { role: "tool", content: "paid" },
];

test.each(
  Object.entries({
    OpenAI: [
      user("Refund it"),
      { ...calling("1", "find", { order: 7 }), content: "Looking." },
      { role: "tool", tool_call_id: "1", content: "paid" },
    ],
    "OpenAI's Responses": [
      { type: "message", role: "user", content: [{ type: "input_text", text: "Refund it" }] },
      { type: "reasoning", summary: [] },
      { type: "message", role: "assistant", content: [{ type: "output_text", text: "Looking." }] },
      { type: "function_call", call_id: "1", name: "find", arguments: '{"order":7}' },
      { type: "function_call_output", call_id: "1", output: "paid" },
    ],
    Anthropic: [
      user("Refund it"),
      {
        role: "assistant",
        content: [
          { type: "thinking", thinking: "Hm." },
          { type: "text", text: "Looking." },
          { type: "tool_use", id: "1", name: "find", input: { order: 7 } },
        ],
      },
      user([{ type: "tool_result", tool_use_id: "1", content: [{ type: "text", text: "paid" }] }]),
    ],
    OpenTelemetry: [
      { role: "user", parts: [{ type: "text", content: "Refund it" }] },
      {
        role: "assistant",
        parts: [
          { type: "text", content: "Looking." },
          { type: "tool_call", id: "1", name: "find", arguments: { order: 7 } },
        ],
      },
      { role: "tool", parts: [{ type: "tool_call_response", id: "1", response: "paid" }] },
    ],
    "what is kept": said,
  }),
)("the messages of %s read as one conversation", (_, messages) => {
  expect(lastMessages(messages, TRANSCRIPT_BYTES)).toEqual(said);
});

test("a picture leaves only its kind", () => {
  const picture = { type: "image", source: { data: "A".repeat(100_000) } };
  expect(lastMessages([user("See:"), user([picture])], TRANSCRIPT_BYTES)).toEqual([user("See:"), user("[image]")]);
});

test("any conversation is cut from the front, to 16 KiB of well-formed JSON", () => {
  const text = fc.tuple(fc.string({ unit: "binary", minLength: 1 }), fc.integer({ min: 1, max: 3000 }));
  const property = fc.property(fc.array(text, { minLength: 1, maxLength: 8 }), (parts) => {
    const texts = parts.map(([piece, times]) => piece.repeat(times));
    const kept = keptTranscript(texts.map(user), {}, hider({ redact: [], maskSecrets: false }));
    const size = (value) => Buffer.byteLength(JSON.stringify(value));
    expect(size(kept)).toBeLessThanOrEqual(TRANSCRIPT_BYTES);
    expect(size(kept)).toBeGreaterThanOrEqual(Math.min(size(texts.map(user)), 0.8 * TRANSCRIPT_BYTES));
    expect(kept.every(({ content }) => content.isWellFormed())).toBe(true);
    const end = kept.map(({ content }) => content).join("");
    expect(texts.join("").endsWith(end.replace(/^…\ufffd?/, ""))).toBe(true);
  });
  fc.assert(property, { seed: 1, numRuns: 100 });
});

test("nothing that a caller may send as a message throws", () => {
  const property = fc.property(fc.array(fc.jsonValue()), (messages) => {
    for (const { role, content } of keptTranscript(messages, {}, hide))
      expect([typeof role, typeof content]).toEqual(["string", "string"]);
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
  expect(
    keptTranscript(
      [
        { role: { toString: 1 }, content: [{ type: { toString: 1 } }] },
        { role: "tool", content: [{ type: { toString: 1 } }] },
      ],
      {},
      hide,
    ),
  ).toHaveLength(2);
});

test.each(
  Object.entries({
    "an earlier call's arguments": [user(`It is ${CARD}.`), calling("1", "pay", { card: CARD })],
    "a tool's result": [{ role: "tool", content: JSON.stringify([{ wallet: { card: { number: Number(CARD) } } }]) }],
    "JSON in prose": [{ role: "tool", content: `Found: {"card": "${CARD}"}` }],
    "JSON in a string in JSON": [
      { role: "tool", content: JSON.stringify({ text: JSON.stringify({ body: JSON.stringify({ card: CARD }) }) }) },
    ],
    "a Python value": [{ role: "tool", content: `{'card': '${CARD}'}` }],
    "a value with a quote in it": [{ role: "tool", content: `Found: {"card": "it's \\"${CARD}"}` }],
    "prose, by a path": [{ role: "tool", content: `Found: {"customer": {"SSN": ${CARD}}}` }],
    "an object in a string, and where the user said it": [
      user(CARD),
      { role: "tool", content: JSON.stringify({ text: JSON.stringify({ card: { number: CARD } }) }) },
    ],
    "code and YAML": [`Customer(card='${CARD}')`, `{ card: '${CARD}' }`, `card: ${CARD}\nname: A`].map((content) => ({
      role: "tool",
      content,
    })),
    "a call that was cut": [{ role: "tool_call", content: `…x", "note": "${CARD}"}` }],
    "a secret's member in prose": [user(CARD), { role: "tool", content: `Found: {"password":${CARD}}` }],
    "a secret's list in prose": [{ role: "tool", content: `Found: {'apiKey': ['${CARD}']}` }],
    "an object in a result that the sender cut": lastMessages(
      [{ role: "tool", content: JSON.stringify({ card: { notes: "x".repeat(50_000), number: CARD } }) }],
      SENT_BYTES,
    ),
  }),
)("a redacted value is hidden in %s", (_, messages) => {
  const kept = JSON.stringify(keptTranscript(messages, {}, hide));
  expect([kept.includes(CARD), kept.includes("[redacted]")]).toEqual([false, true]);
});

test("what is hidden in the check is hidden where the user said it", () => {
  const check = { candidates: [{ name: "pay", args: { card: CARD, password: "open sesame" } }] };
  expect(keptTranscript([user(`Use ${CARD}, and open sesame.`)], check, hide)).toEqual([
    user("Use [redacted], and [redacted]."),
  ]);
});

test("a secret that lies across either cut leaves no part", () => {
  const token = `ghp_${"Ab1".repeat(12)}`;
  for (const bytes of [TRANSCRIPT_BYTES, SENT_BYTES]) {
    for (let after = bytes - 90; after < bytes; after += 6) {
      const sent = lastMessages([user(`${"a ".repeat(100)}${token} ${".".repeat(after)}`)], SENT_BYTES);
      expect(JSON.stringify(keptTranscript(sent, {}, hide))).not.toContain("Ab1");
    }
  }
});

test("what no path names stays for the approver", () => {
  const result = {
    role: "tool",
    content: JSON.stringify({ ssn: 7, status: "on hold", note: "Note: card holder called" }),
  };
  const prose = { role: "tool", content: `Found: {"card": 1, "status": "on hold"}` };
  expect(keptTranscript([result, prose], {}, hide)).toEqual([
    result,
    { ...prose, content: prose.content.replace("1", "[redacted]") },
  ]);
});
