import type { Metadata } from "../../core/gate/values.ts";
import { seededRandom } from "../../core/random.ts";
import { NOTHING_RECORDED, trackReads } from "../../core/reads/track.ts";
import { branchesOf, type Schema } from "./schemas.ts";

export const QUOTED = /(["'`])(.*?)\1/g;

const KINDS = ["missing", "null", "number", "string", "boolean", "array", "object"] as const;

/** The kinds of value that a caller may send in a field whose type no schema checks. */
export type Kind = (typeof KINDS)[number];

/** The paths of the fields that one call of a callback read. */
export interface Reads {
  declared: Set<string>;
  /** The schema neither names these nor lets them through. */
  lacking: Set<string>;
  /** The schema lets these through unchecked. */
  undeclared: Map<string, Kind>;
  /** Values with no declared type that the callback converted to a number or a string. */
  converted: Map<string, "number" | "string">;
}

const noReads = (): Reads => ({ declared: new Set(), lacking: new Set(), undeclared: new Map(), converted: new Map() });

export const UNTYPED: Schema = { untyped: true };

function extrasOf(schema: Schema): Schema | undefined {
  if (schema.type === undefined) return schema;
  return schema.additionalProperties === true ? UNTYPED : schema.additionalProperties || undefined;
}

/** Whether the schema lets fields through that it does not check. */
export function isOpen(schema: Schema): boolean {
  return extrasOf(schema)?.untyped === true;
}

/** A schema that has no JSON form is assumed to declare every field. */
export function declares(schema: Schema, field: string): boolean {
  return Object.hasOwn(schema.properties ?? {}, field) || (extrasOf(schema) !== undefined && !isOpen(schema));
}

/** Calls `onRead` with a field's name just before its value is read. */
function tracked<Fields extends object>(fields: Fields, onRead: (name: string) => void): Fields {
  return trackReads(fields, NOTHING_RECORDED, "", (path, read) => read === "value" && onRead(path.slice(1))) as Fields;
}

/** Generates values that fit a schema, and records which of their fields are read. */
export class Inputs {
  reads = noReads();
  readonly #random = seededRandom(1);
  readonly #numbers: number[];
  readonly #texts: string[];
  /** The values generated for this call. Reading a field named by one of them is a look-up, not a misspelling. */
  readonly #given = new Set<string>();
  /** The kinds that made the callback read the most fields. Reusing them gets past its own type checks. */
  #furthest = new Map<string, Kind>();

  /** Values near the constants in a callback's source take it down each of its branches. */
  constructor(source: string) {
    const constants = [...source.matchAll(/\b\d+(\.\d+)?(e\d+)?/g)].map(([digits]) => Number(digits));
    this.#numbers = [0, 1, 1e4, ...constants].flatMap((value) => [value - 1, value, value + 1, -value]);
    this.#texts = ["", "a", ...[...source.matchAll(QUOTED)].map(([, , text]) => text as string)];
  }

  /** Starts recording the reads of the next call. */
  next(): Reads {
    if (this.reads.undeclared.size >= this.#furthest.size) this.#furthest = this.reads.undeclared;
    this.reads = noReads();
    this.#given.clear();
    return this.reads;
  }

  /** Generates the arguments or the context. With no schema, the value is an object. */
  root(schema: Schema, path: string): unknown {
    return schema.untyped ? this.#ofKind("object", path) : this.#make(schema, path);
  }

  /** Generates metadata, in which every field that is read exists. */
  metadata(): Metadata {
    const fields: Record<string, string> = {};
    return tracked(fields, (name) => Reflect.set(fields, name, this.#pick(this.#texts)));
  }

  #pick<Item>(items: readonly Item[]): Item {
    const item = items[Math.floor(this.#random() * items.length)] as Item;
    if (typeof item === "string" || typeof item === "number") this.#given.add(String(item));
    return item;
  }

  #make(schema: Schema, path: string): unknown {
    const branches = branchesOf(schema);
    const branch = this.#pick(branches) ?? {};
    if ("const" in branch) return branch.const;
    if (branch.enum) return this.#pick(branch.enum);
    if (branch.untyped) return this.#ofKind(this.#pick(KINDS), path);
    switch (branch.type) {
      case "object":
        return this.#record(branch, branches, path);
      case "array":
        return (branch.prefixItems ?? Array(this.#pick([0, 1, 2])).fill(branch.items ?? {})).map((item) =>
          this.#make(item, `${path}[]`),
        );
      case "number":
      case "integer":
        return this.#number(branch);
      case "string":
      case "boolean":
      case "null":
        return this.#ofKind(branch.type, path);
      default:
        return this.#pick([{}, this.#pick(this.#numbers), this.#pick(this.#texts)]);
    }
  }

  #ofKind(kind: Kind, path: string): unknown {
    switch (kind) {
      case "missing":
        return undefined;
      case "null":
        return null;
      case "number":
        return this.#pick(this.#numbers);
      case "string":
        return this.#pick(this.#texts);
      case "boolean":
        return this.#random() < 0.5;
      case "array":
        return [this.#ofKind(this.#pick(["object", "string"]), `${path}[]`)];
      case "object":
        return Object.defineProperty(this.#record(UNTYPED, [UNTYPED], path), Symbol.toPrimitive, {
          value: (hint: string) => {
            this.reads.converted.set(path, hint === "string" ? hint : "number");
            return "[object Object]";
          },
        });
    }
  }

  #number({
    minimum = -Infinity,
    maximum = Infinity,
    exclusiveMinimum = -Infinity,
    exclusiveMaximum = Infinity,
  }: Schema): number | undefined {
    const fits = (value: number) =>
      value >= minimum && value <= maximum && value > exclusiveMinimum && value < exclusiveMaximum;
    return this.#pick(
      [...this.#numbers, 0.5, minimum, maximum].filter((value) => fits(value) && Math.abs(value) < 1e15),
    );
  }

  /** A field that the schema does not name is made when it is first read. */
  #record(schema: Schema, branches: Schema[], path: string): object {
    const { properties = {}, required = [] } = schema;
    const present = Object.entries(properties).filter(([name]) => required.includes(name) || this.#random() < 0.75);
    const fields = Object.fromEntries(present.map(([name, field]) => [name, this.#make(field, `${path}.${name}`)]));
    const extras = extrasOf(schema);
    return tracked(fields, (name) => {
      const field = `${path}.${name}`;
      const isNew = !Object.hasOwn(properties, name) && !Object.hasOwn(fields, name);
      if (branches.some((branch) => declares(branch, name))) {
        this.reads.declared.add(field);
        if (isNew && extras && !extras.untyped) fields[name] = this.#make(extras, field);
      } else if (!branches.some(isOpen)) {
        if (!this.#given.has(name) && name !== "undefined") this.reads.lacking.add(field);
      } else if (isNew && extras) {
        const kind = (this.#random() < 0.75 && this.#furthest.get(field)) || this.#pick(KINDS);
        this.reads.undeclared.set(field, kind);
        fields[name] = this.#ofKind(kind, field);
      }
    });
  }
}
