import { onTestFinished } from "vitest";
import { makeProject } from "../../testkit/project.ts";

export const LIMITS = "export const CAPACITY = 100;\n";

export const TANK = `import { defineGate, envelope } from "margingate";
import { z } from "zod";
import { CAPACITY } from "../limits.ts";

export default defineGate({
  context: z.object({ level: z.number(), flow: z.number() }),
  actions: { fill: { args: z.object({ litres: z.number() }) } },
  hypotheses: {
    version: "1",
    propose: ({ flow }) =>
      [0, 15, 30].map((leak) => ({ name: "leak-" + leak, params: { leak }, score: Math.abs(flow - leak) / 8 })),
  },
  model: { version: "1", predict: ({ args }, { params }, { level }) => ({ level: level + args.litres - params.leak }) },
  spec: [envelope("level", 10, CAPACITY, { scale: 10 })],
  risk: { alpha: 0.05 },
});
`;

export const scoreGate = (risk = "{ alpha: 0.1 }") => `import { defineScoreGate, supplied } from "margingate";
export default defineScoreGate({ validator: supplied({ version: "1" }), risk: ${risk} });
`;

export const tankFiles = { "gates/tank/gate.ts": TANK, "gates/limits.ts": LIMITS };

/** A project that lasts as long as the test. */
export async function project(files = {}) {
  const made = await makeProject(files);
  onTestFinished(made.remove);
  return made;
}

/** 100 calls scored 0.01 to 1, of which the 30 lowest are unsafe. At α = 0.1 nine may pass: those above 0.21. */
export const ROWS = Array.from({ length: 100 }, (_, index) => ({ score: (index + 1) / 100, unsafe: index < 30 }));

export const csv = (rows = ROWS) => `score,unsafe\n${rows.map(({ score, unsafe }) => `${score},${unsafe}\n`).join("")}`;

export const scoreFiles = (risk?) => ({ "gates/calls/gate.ts": scoreGate(risk), "calls.csv": csv() });

export async function calibratedProject(files = {}) {
  const made = await project({ ...scoreFiles(), ...files });
  const { code, stderr } = await made.run(["calibrate", "calls", "calls.csv"]);
  if (code !== 0) throw new Error(stderr);
  return made;
}
