import type { z } from "zod";
import { OTHER_ACTIONS } from "../../core/gate/actions.ts";
import type { AnyGate } from "../../core/gate/types.ts";
import { isBuiltIn } from "../../core/reads/track.ts";
import { type DryRun, dryRunCallback, type Handling, type Subject, type TriedAction } from "./dry-runs.ts";
import { declares, isOpen, QUOTED, UNTYPED } from "./inputs.ts";
import { branchesOf, type Schema, schemaOf } from "./schemas.ts";

// A rule silently never fires if it reads a misspelt field, or compares the text "1,500" with a number. To find such
// mistakes, each callback is dry-run on generated values.

const MOST_GUESSES = 200;

/** "lacking": the schema never lets the field through. "unchecked": the field may contain anything. */
type Fault = "lacking" | "unchecked";

/** A callback checks a field's type itself if it allows the action for at most one kind of value. */
function isChecked({ passed }: Handling): boolean {
  return passed.size <= 1 && !passed.has("missing") && !passed.has("null");
}

function faultsIn(dryRuns: DryRun[]): Map<string, Fault> {
  const isDeclared = (path: string) => dryRuns.some(({ declared }) => declared.has(path));
  const isCheckedSomewhere = (path: string) =>
    dryRuns.some(({ untyped }) => {
      const handling = untyped.get(path);
      return handling?.passed.size === 1 && isChecked(handling);
    });
  const faults = new Map<string, Fault>();
  for (const { lacking, untyped } of dryRuns) {
    for (const path of lacking) {
      if (!isDeclared(path) && !dryRuns.some((other) => other.untyped.has(path))) faults.set(path, "lacking");
    }
    for (const [path, handling] of untyped) {
      if (isChecked(handling)) continue;
      // A callback may destructure one action's field before it tests the action's name, which is harmless.
      if (handling.isUsed || !(isDeclared(path) || isCheckedSomewhere(path))) faults.set(path, "unchecked");
    }
  }
  // The innermost field is the one to declare.
  const paths = [...faults.keys()];
  const isOuter = (path: string) => paths.some((other) => other.startsWith(`${path}.`) || other.startsWith(`${path}[`));
  return new Map([...faults].filter(([path]) => !isOuter(path)));
}

const PARAMETERS = /^[^(=]*\(\s*(?:(\w+)|\{((?:[^{}]|\{[^{}]*\})*)\})\s*(?:,\s*(\w+))?[^)]*\)/;

/** The expressions by which a callback's body refers to the action's arguments or to the context. */
function spellingsOf(code: string, root: "args" | "context"): string[] {
  const [head = "", action, unpacked = "", context] = PARAMETERS.exec(code) ?? [];
  const body = code.slice(head.length);
  // An inner variable or parameter with the same name shadows it.
  const isOwn = (name: string | undefined): name is string =>
    name !== undefined &&
    !new RegExp(String.raw`\b(const|let|var) ${name}\b|\b${name}\b(?!\??\.)[\w\s,}]*\)?\s*=>`).test(body);
  if (root === "context") return [context].filter(isOwn);
  if (!isOwn(action)) return [/\bargs: (\w+)/.exec(unpacked)?.[1] ?? /\bargs\b/.exec(unpacked)?.[0]].filter(isOwn);
  const alias = new RegExp(
    String.raw`\bconst (?:(\w+) = ${action}\.args;|\{[\w\s,]*\b(args)\b[\w\s,]*\} = ${action};)`,
  ).exec(body);
  return [`${action}\\.args`, ...(alias ? [alias[1] ?? "args"] : [])];
}

/** Finds a plain `args.name` or `context.name` in a branch that no generated value reaches. */
function faultsInSource(code: string, root: "args" | "context", schemas: Schema[]): [string, Fault][] {
  const branches = schemas.flatMap(branchesOf);
  return spellingsOf(code, root)
    .flatMap((spelt) => [...code.matchAll(new RegExp(String.raw`(?<![\w$.])${spelt}\??\.([\w$]+)(?![\w$(])`, "g"))])
    .map(([, name]) => name as string)
    .filter((name) => !isBuiltIn(name) && name !== "length" && !branches.some((branch) => declares(branch, name)))
    .map((name) => [`${root}.${name}`, branches.some(isOpen) ? "unchecked" : "lacking"]);
}

function faultsOf(subject: Subject, actions: TriedAction[], context: Schema): [string, Fault][] {
  const dryRuns = dryRunCallback(subject, actions, context);
  const code = String(subject.callback).replace(QUOTED, "");
  const args = [...new Set(actions.map((action) => action.args))];
  const unreached = [...faultsInSource(code, "args", args), ...faultsInSource(code, "context", [context])].filter(
    ([path]) => !dryRuns.some(({ untyped }) => untyped.has(path)),
  );
  return [...new Map([...faultsIn(dryRuns), ...unreached])];
}

function describe(who: string, [path, fault]: [string, Fault]): string {
  if (fault === "lacking")
    return `${who} reads ${path}, which its schema lacks, so that is always undefined. Correct the name, or add the field to the schema.`;
  const remedy = path.startsWith("args")
    ? `Give it a type in the action's args, and test the action's name first. actions: {"*": {}} accepts the tools that you do not list.`
    : "Give it a type in the gate's context.";
  return `${who} reads ${path}, which no schema checks, so a missing value or one of another type gets past it. ${remedy}`;
}

const outputOf = (schema: z.ZodType | undefined) => (schema ? schemaOf(schema, "output") : UNTYPED);

/** Guesses the unlisted action names that a callback tests for, from its own words and the gate's string literals. */
function guessedNames(callback: Subject["callback"], source: string): string[] {
  const texts = [...`${callback}\n${source}`.matchAll(QUOTED)].map(([, , text]) => text as string);
  const words = String(callback).match(/[\w-]+/g) ?? [];
  return [...new Set([...words, ...texts.filter((text) => /^\S+$/.test(text))])].slice(0, MOST_GUESSES);
}

/** Names each field that a rule, a budget or a contract relies on and no schema checks. `source` is the gate's code. */
export function lintRules(gate: AnyGate, source = ""): string[] {
  const context = outputOf(gate.context);
  const entries = [...(gate.actions ?? [])].map(([name, { args, contract }]) => ({
    name,
    args: outputOf(args),
    contract,
  }));
  const listed = entries.filter(({ name }) => name !== OTHER_ACTIONS);
  const others = gate.actions ? entries.find(({ name }) => name === OTHER_ACTIONS)?.args : UNTYPED;
  // Rules see probes too, whose arguments are the gate's own.
  const probes = gate.probes
    .filter(({ name }) => !gate.actions?.has(name))
    .map(({ name, args }) => ({
      name,
      args: { type: "object", properties: Object.fromEntries(Object.keys(args).map((field) => [field, {}])) },
    }));

  function actionsFor(callback: Subject["callback"]): TriedAction[] {
    if (!others) return listed;
    const guesses = guessedNames(callback, source).filter((name) => !gate.actions?.has(name));
    return [...listed, { name: "", args: others }, ...guesses.map((name) => ({ name, args: others, isGuess: true }))];
  }
  const lint = (who: string, subject: Subject, actions = actionsFor(subject.callback)) =>
    faultsOf(subject, actions, context).map((fault) => describe(who, fault));
  const isAmount = (result: unknown) => Number.isFinite(result) && (result as number) >= 0;

  return [
    ...gate.rules.flatMap(({ name, fires }) =>
      lint(`The rule "${name}"`, { callback: fires, lets: (result) => result === false }, [
        ...actionsFor(fires),
        ...(others ? [] : probes),
      ]),
    ),
    ...gate.budgets.flatMap(({ name, amount, per }) => [
      ...(amount ? lint(`The budget "${name}"`, { callback: amount, lets: isAmount }) : []),
      ...(typeof per === "function"
        ? lint(`The budget "${name}"`, { callback: per, lets: (result) => typeof result === "string" })
        : []),
    ]),
    ...listed.flatMap(({ contract, ...action }) =>
      contract
        ? lint(`The contract of "${action.name}"`, { callback: contract, lets: (result) => result === true }, [action])
        : [],
    ),
  ];
}
