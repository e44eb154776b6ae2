import type { CheckRequest } from "../core/decide/request.ts";
import type { AnyGate } from "../core/gate/types.ts";
import type { Action } from "../core/gate/values.ts";

type TypesOf<G extends AnyGate> = NonNullable<G["types"]>;

export type ActionOf<G extends AnyGate> = TypesOf<G>["action"];
export type ContextOf<G extends AnyGate> = TypesOf<G>["context"];
export type StateOf<G extends AnyGate> = TypesOf<G>["state"];
export type ProbeOf<G extends AnyGate> = TypesOf<G>["probe"];
/** An action's argument type. If the gate accepts actions that it does not list, those get the type `Unlisted`. */
export type ArgsOf<G extends AnyGate, Name, Unlisted = Action["args"]> = string extends ActionOf<G>["name"]
  ? Name extends ListedName<ActionOf<G>>
    ? Extract<ActionOf<G>, { name: Name }>["args"]
    : Unlisted
  : Extract<ActionOf<G>, { name: Name }>["args"];

export type ListedName<A extends Action> = A extends unknown ? (string extends A["name"] ? never : A["name"]) : never;

/**
 * `Given`, with a type error for every field that `Shape` lacks. TypeScript does not check a callback's return value
 * for excess fields, so a misspelt optional field would otherwise go unnoticed.
 */
export type Exactly<Given, Shape> = unknown extends Shape
  ? Given
  : Given extends readonly (infer Item)[]
    ? readonly Exactly<Item, Extract<Shape, readonly unknown[]>[number]>[]
    : Given extends object
      ? { [Key in keyof Given]: Key extends KeyOf<Shape> ? Exactly<Given[Key], ValueAt<Shape, Key>> : never }
      : Given;

type KeyOf<Union> = Union extends object ? keyof Union : never;
type ValueAt<Union, Key> = Union extends object ? (Key extends keyof Union ? Union[Key] : never) : never;

type Candidate<A extends Action> = A extends unknown
  ? { name: A["name"]; score?: number } & (Record<never, never> extends A["args"]
      ? Partial<Pick<A, "args">>
      : Pick<A, "args">)
  : never;

export interface TypedCheck<G extends AnyGate> extends Omit<CheckRequest, "gate" | "candidates" | "context"> {
  candidates: Candidate<ActionOf<G>>[];
  context?: ContextOf<G>;
}
