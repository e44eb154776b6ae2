import { runInNewContext } from "node:vm";
import { abandon } from "../../core/gate/expect.ts";
import type { AnyGate } from "../../core/gate/types.ts";
import type { Action, Metadata } from "../../core/gate/values.ts";
import { seededRandom } from "../../core/random.ts";
import { isBuiltIn, NOTHING_RECORDED, watchReads } from "../../core/reads/watch.ts";
import { allowsExtras, branchesOf, otherFieldsOf, type Schema, schemaOf } from "./schemas.ts";

// A rule that reads a misspelt field never fires, and nothing shows that. So each is tried on made-up values that fit
// the schemas and note what is read of them.

const TRIES = 64;
const PATIENCE_MS = 1000;
const QUOTED = /(["'`])(.*?)\1/g;

type Callback = (action: Action, context: unknown, metadata: Metadata) => unknown;

function names(schema: Schema, field: string): boolean {
  return Object.hasOwn(schema.properties ?? {}, field) || otherFieldsOf(schema) !== undefined;
}

/** `onRead` hears the name of each field just before its value is taken. */
function watched<Fields extends object>(fields: Fields, onRead: (name: string) => void): Fields {
  return watchReads(fields, NOTHING_RECORDED, "", (path, read) => read === "value" && onRead(path.slice(1))) as Fields;
}

/** Values near the callback's own constants take it down each of its branches. */
function inputsFor(callback: Callback) {
  /** By path: whether any schema that it was read under has it. */
  const reads = new Map<string, boolean>();
  const random = seededRandom(1);
  const source = String(callback);
  const constants = [...source.matchAll(/\b\d+(\.\d+)?(e\d+)?/g)].map(([digits]) => Number(digits));
  const numbers = [0, 1, 1e4, ...constants].flatMap((value) => [value - 1, value, value + 1, -value]);
  const texts = ["", "a", ...[...source.matchAll(QUOTED)].map(([, , text]) => text as string)];
  const pick = <Item>(items: Item[]): Item | undefined => items[Math.floor(random() * items.length)];

  function make(schema: Schema, path: string): unknown {
    const branches = branchesOf(schema);
    const branch = pick(branches) ?? {};
    if ("const" in branch) return branch.const;
    if (branch.enum) return pick(branch.enum);
    switch (branch.type) {
      case "object":
        return record(branch, branches, path);
      case "array":
        return (branch.prefixItems ?? Array(pick([0, 1, 2])).fill(branch.items ?? {})).map((item) =>
          make(item, `${path}[]`),
        );
      case "number":
      case "integer":
        return number(branch);
      case "string":
        return pick(texts);
      case "boolean":
        return random() < 0.5;
      case "null":
        return null;
      default:
        return pick([{}, pick(numbers), pick(texts)]);
    }
  }

  /** Any name may be there. */
  function metadata(): Metadata {
    const fields: Record<string, string> = {};
    return watched(fields, (name) => Reflect.set(fields, name, pick(texts)));
  }

  function number({
    minimum = -Infinity,
    maximum = Infinity,
    exclusiveMinimum = -Infinity,
    exclusiveMaximum = Infinity,
  }: Schema): number | undefined {
    const fits = (value: number) =>
      value >= minimum && value <= maximum && value > exclusiveMinimum && value < exclusiveMaximum;
    return pick([...numbers, 0.5, minimum, maximum].filter((value) => fits(value) && Math.abs(value) < 1e15));
  }

  function record(schema: Schema, branches: Schema[], path: string): object {
    const { properties = {}, required = [] } = schema;
    const present = Object.entries(properties).filter(([name]) => required.includes(name) || random() < 0.75);
    const fields = Object.fromEntries(present.map(([name, field]) => [name, make(field, `${path}.${name}`)]));
    return watched(fields, (name) => {
      const field = `${path}.${name}`;
      if (branches.some((branch) => names(branch, name))) reads.set(field, true);
      else if (!branches.some(allowsExtras) && !reads.has(field)) reads.set(field, false);
    });
  }

  return { reads, make, metadata };
}

function tryOut(callback: Callback, actions: [string, Schema][], context: Schema): string[] {
  const inputs = inputsFor(callback);
  const run = () => {
    for (const [name, schema] of actions) {
      for (let tries = 0; tries < TRIES; tries++) {
        const args = inputs.make(schema, "args") as Action["args"];
        try {
          abandon(callback({ name, args }, inputs.make(context, "context"), inputs.metadata()));
        } catch {
          // A made-up value need not make sense to it.
        }
      }
    }
  };
  try {
    // Nor need it end on one, and only this can interrupt a loop.
    runInNewContext("run()", { run }, { timeout: PATIENCE_MS });
  } catch {
    return [];
  }
  return [...inputs.reads].filter(([, exists]) => !exists).map(([path]) => path);
}

/** Finds a plain `args.name` in a branch that no made-up value reaches. */
function readInSource(callback: Callback, actions: [string, Schema][]): string[] {
  const branches = actions.flatMap(([, schema]) => branchesOf(schema));
  if (branches.some(allowsExtras)) return [];
  const code = String(callback).replace(QUOTED, "");
  const fields = [...code.matchAll(/(?:^|[^\w$.]|\baction\.)args\??\.([\w$]+)/g)].map(([, name]) => name as string);
  return fields
    .filter((name) => !isBuiltIn(name) && !branches.some((branch) => names(branch, name)))
    .map((name) => `args.${name}`);
}

function unknownReads(callback: Callback, actions: [string, Schema][], context: Schema): string[] {
  return [...new Set([...tryOut(callback, actions, context), ...readInSource(callback, actions)])];
}

/** Names each field that a rule, a budget or a contract reads and no schema has. */
export function lintRules(gate: AnyGate): string[] {
  const context = schemaOf(gate.context, "output");
  const listed = [...(gate.actions ?? [])].map(([name, { args }]): [string, Schema] => [
    name,
    schemaOf(args, "output"),
  ]);
  const open: Schema = { type: "object", additionalProperties: true };
  // Rules see probes too, whose arguments no schema need describe.
  const probes = gate.probes.filter(({ name }) => !gate.actions?.has(name));
  const unlisted = probes.map(({ name, args }): [string, Schema] => [
    name,
    { type: "object", properties: Object.fromEntries(Object.keys(args).map((field) => [field, {}])) },
  ]);
  const say = (who: string, paths: string[]) =>
    paths.map((path) => `${who} reads ${path}, which its schema lacks, so that is always undefined.`);
  const readsOf = (callback: Callback, actions: [string, Schema][]) =>
    unknownReads(callback, gate.actions ? actions : [["", open]], context);
  return [
    ...gate.rules.flatMap(({ name, fires }) => say(`The rule "${name}"`, readsOf(fires, [...listed, ...unlisted]))),
    ...gate.budgets.flatMap(({ name, amount, per }) =>
      [amount, per].flatMap((part) =>
        typeof part === "function" ? say(`The budget "${name}"`, readsOf(part, listed)) : [],
      ),
    ),
    ...listed.flatMap((action) => {
      const contract = gate.actions?.get(action[0])?.contract;
      return contract ? say(`The contract of "${action[0]}"`, unknownReads(contract, [action], context)) : [];
    }),
  ];
}
