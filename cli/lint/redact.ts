import type { AnyGate } from "../../core/gate/types.ts";
import { ANY_DEPTH, isPosition, placesOf } from "../../core/ledger/redact.ts";
import { ANYTHING, branchesOf, otherFieldsOf, type Schema, schemaOf } from "./schemas.ts";

/** How surely a path matches a field of a schema, from least to most. */
const MATCH = { never: 0, maybe: 1, named: 2 } as const;

const record = (properties: Record<string, Schema>): Schema => ({ type: "object", properties });
const list = (items: Schema): Schema => ({ type: "array", items });

/** A check as the ledger stores it. */
function requestSchema(gate: AnyGate): Schema {
  const args = gate.actions
    ? { anyOf: [...gate.actions.values()].map(({ args }) => schemaOf(args, "input")) }
    : ANYTHING;
  return record({
    context: schemaOf(gate.context, "input"),
    metadata: { type: "object", additionalProperties: true },
    candidates: list(record({ name: ANYTHING, args, score: ANYTHING })),
    ...(gate.hypotheses?.kind === "supplied" && { hypotheses: ANYTHING }),
    ...(gate.model?.kind === "supplied" && { predictions: ANYTHING, probePredictions: ANYTHING }),
    ...(gate.world && {
      world: { ...record({ state: schemaOf(gate.world.state, "input") }), additionalProperties: true },
    }),
  });
}

/** Walks a schema as redaction walks a value. */
function match(schema: Schema, path: string[]): number {
  const [step, ...rest] = path;
  if (step === undefined) return MATCH.named;
  if (step === ANY_DEPTH) {
    const deeper = branchesOf(schema).flatMap(({ type, properties = {}, prefixItems = [], items = [] }) =>
      type === undefined ? [] : [Object.values(properties), prefixItems, items].flat(),
    );
    // Require a named match, or any nested object that allows extra fields would hide every misspelling.
    return deeper.some((inner) => match(inner, path) === MATCH.named) ? MATCH.named : match(schema, rest);
  }
  const inBranch = (branch: Schema): number[] => {
    if (branch.type === undefined) return [MATCH.maybe];
    if (branch.type === "array") {
      return [...(branch.prefixItems ?? []), branch.items ?? []]
        .flat()
        .map((item) => match(item, isPosition(step) ? rest : path));
    }
    const fields = Object.entries(branch.properties ?? {}).filter(
      ([name]) => step === "*" || step === name.toLowerCase(),
    );
    const others = fields.length === 0 || step === "*" ? otherFieldsOf(branch) : undefined;
    return [
      ...fields.map(([, field]) => match(field, rest)),
      others ? Math.min(MATCH.maybe, match(others, rest)) : MATCH.never,
    ];
  };
  return Math.max(MATCH.never, ...branchesOf(schema).flatMap(inBranch));
}

/** Warns of each path in `audit.redact` that matches no field in the gate's schemas. */
export function lintRedaction(gate: AnyGate): string[] {
  const request = gate.audit.redact.length > 0 ? requestSchema(gate) : ANYTHING;
  const leadsNowhere = (text: string) => {
    const { stated, bare } = placesOf(text);
    // Ignore metadata: it may contain any name, so it would hide every misspelling.
    const elsewhere = Math.max(...bare.filter(([root]) => root !== "metadata").map((path) => match(request, path)));
    // A path with a root, such as "args.token", is not excused by a possible match in a context with no schema.
    return stated ? match(request, stated) === MATCH.never && elsewhere < MATCH.named : elsewhere === MATCH.never;
  };
  return gate.audit.redact
    .filter(leadsNowhere)
    .map(
      (text) =>
        `audit.redact names ${text}, which the gate's schemas lack, so it may mask nothing. Check its spelling.`,
    );
}
