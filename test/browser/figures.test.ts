import { expect, test } from "vitest";
import { GateError } from "../../client/index.ts";
import { decisionQuerySchema, drawSampleSchema, resetSchema } from "../../core/api/requests.ts";
import { describeIssue } from "../../core/errors.ts";
import { evidenceCaption, evidencePlot, scorePlot } from "../../web/console/drift/plots.ts";
import { plainWords } from "../../web/console/parts/errors.ts";
import { figure } from "../../web/shared/format.ts";

test.each([
  ["Infinity", "∞"],
  ["-Infinity", "−∞"],
  [null, "–"],
  [0, "0"],
  [-1e-12, "−1e-12"],
  [-0.09916, "−0.0992"],
  [175_751.6, "175,752"],
  [Number.MAX_VALUE, "1.8e308"],
])("%s is shown as %s", (wire, shown) => {
  expect(figure(wire)).toBe(shown);
});

test("infinite scores count in a distribution, and stay off its axis", () => {
  const drift = { recent: [50, "-Infinity", "Infinity", 0], reference: ["-Infinity"] };
  const [live, reference] = scorePlot(drift, Infinity, {}).data.datasets.map(({ data }) =>
    data.map(({ x, y }) => [x, y]),
  );
  expect(live).toEqual([
    [-1, 0.25],
    [0, 0.5],
    [50, 0.75],
    [51, 0.75],
  ]);
  expect(reference).toEqual([
    [-1, 1],
    [51, 1],
  ]);
});

test("evidence of zero or infinity is drawn at the edge of its axis", () => {
  const trail = [{ at: "2026-01-01T00:00:00Z", scores: "Infinity", outcomes: 0 }];
  const { data, options } = evidencePlot({ trail, alarmLevel: 200, scores: {}, outcomes: {} }, {});
  expect(data.datasets.map((series) => series.data[0].y)).toEqual([options.scales.y.max, options.scales.y.min]);
});

test.each([
  [546, 1.6e-5, true],
  ["Infinity", 1, true],
  [546, 0.001, false],
])("the caption of evidence at %s and %s says if a line is held at the edge", (scores, outcomes, isHeld) => {
  const caption = evidenceCaption({ alarmLevel: 200, scores: { evidence: scores }, outcomes: { evidence: outcomes } });
  expect(caption.includes("drawn at its edge")).toBe(isHeld);
});

test("evidence is drawn in steps, which cross the alarm level only when it did, and ends on the present levels", () => {
  const trail = [
    { at: "2026-12-01T00:00:00Z", scores: 1, outcomes: 50 },
    { at: "2026-12-01T06:00:00Z", scores: 5000, outcomes: 50 },
  ];
  const drift = { trail, alarmLevel: 200, scores: { evidence: 5000 }, outcomes: { evidence: 2 } };
  const lines = evidencePlot(drift, {}).data.datasets.map(({ stepped, data }) => [stepped, data.at(-1).y]);
  expect(lines).toEqual([
    [true, 5000],
    [true, 2],
  ]);
});

test.each([
  [drawSampleSchema, { size: 5, doer: "" }, "Doer: it cannot be empty."],
  [drawSampleSchema, { size: 0 }, "Size: it must be at least 1."],
  [drawSampleSchema, { size: 1e6 }, "Size: it can be at most 10000."],
  [drawSampleSchema, { size: 1.5 }, "Size: it must be a whole number."],
  [decisionQuerySchema, { callId: "x".repeat(300) }, "Call id: it can have at most 256 characters."],
  [decisionQuerySchema, { label: "bad" }, 'Label: it must be one of "unsafe", "safe", "none".'],
  [resetSchema, { reason: " " }, "Reason: say why, in a few words."],
  [resetSchema, {}, "Reason: it is missing, or of the wrong kind."],
])("a refusal is put in plain words: %#", (schema, sent, words) => {
  const { error } = schema.safeParse(sent);
  const refusal = new GateError("InvalidRequest", describeIssue(error), {
    status: 400,
    field: error.issues[0].path[0],
  });
  expect(plainWords(refusal)).toBe(words);
});
