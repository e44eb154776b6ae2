import type { AnyGate } from "../../core/gate/types.ts";
import { type Case, readCase } from "../../core/regression/cases.ts";
import type { LoadedGate } from "../bundle/load.ts";
import { casesFile } from "../project/layout.ts";
import { warn } from "../terminal.ts";
import { type Located, readJsonLines } from "./json-lines.ts";
import { scoreProblem } from "./score-problem.ts";
import { atLine, InputError, openText } from "./text.ts";

/** All of a gate's cases, so that a mistake in the file shows before any is run. */
export async function readCases({ name, gate }: LoadedGate<AnyGate>): Promise<Located<Case>[]> {
  const input = await openText(casesFile(name), { remedy: "Save it as UTF-8." });
  const cases = new Map<string, Located<Case>>();
  for await (const { value: given, line } of readJsonLines(input)) {
    const value = atLine(input, line, () => readCase(given, name, gate));
    const earlier = cases.get(value.name);
    const called = JSON.stringify(value.name);
    if (earlier) throw new InputError(input, line, `line ${earlier.line} already has a case called ${called}.`);
    // A case with no expected reasonCode could pass only because its score is invalid.
    const problem = value.expect.reasonCode === undefined && scoreProblem(value.check);
    if (problem) warn(`${input.name}, line ${line}: check.${problem}.`);
    cases.set(value.name, { value, line });
  }
  if (cases.size === 0) throw new Error(`${input.name} holds no case. Write one JSON object on each line.`);
  return [...cases.values()];
}
