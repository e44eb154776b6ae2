import { isThenable } from "../gate/expect.ts";
import type { Gate, MarginGate, Rule, ScoreGate } from "../gate/types.ts";
import type { Action, Metadata } from "../gate/values.ts";
import { toJson } from "../json.ts";
import { type Callback, type Wrap, wrapCallbacks } from "../reads/callbacks.ts";
import { maySee } from "../reads/parameters.ts";
import { NOTHING_RECORDED, type Read, type Recorded, type Report, trackField, trackReads } from "../reads/track.ts";
import { scorerOf } from "../scorers/index.ts";
import type { SheetRecord, WholeEpisode } from "./episode.ts";

// An episode may lack a value that the live check had, because a sheet has no column for it or the harness did not yet
// send it. Such a value is a gap. Code that reads a gap may behave differently live, so those reads are tracked.

const WHOLE: SheetRecord = { name: true, args: true, context: true, metadata: true };

function described(path: string): string {
  return path === "name" || path.startsWith("args") ? `the action's ${path.split(".", 1)[0]}` : path;
}

/** Whether a column of its own can give this part of the context. */
function isInSchema({ context }: Gate, path: string): boolean {
  return (
    path !== "context" &&
    Object.hasOwn((context as { shape?: object } | undefined)?.shape ?? {}, path.split(".")[1] as string)
  );
}

function remedyFor(gate: Gate, path: string, { metadata }: SheetRecord): string {
  if (path === "name") return 'Fill in a column "name", or say which it is with --column name=HEADER.';
  const isJson = path.startsWith("context") && !isInSchema(gate, path);
  const column = isJson ? "context" : path.startsWith("args") ? "args" : path;
  const add = `Add a column "${column}",${isJson ? " as JSON," : ""} or say which it is with --column ${column}=HEADER.`;
  if (!path.startsWith("metadata")) return `${add} An empty cell says that none was sent.`;
  if (path === "metadata")
    return "If the episodes contain all the metadata that callers send, give the gate optionalMetadata: [].";
  return `${metadata === true ? "Record it." : add} If callers may leave it out, list it in optionalMetadata.`;
}

/** `structuredClone` throws on a tracking proxy, so there is no way to know which fields the code would have read. */
const isCloneError = (error: unknown) => (error as Error | undefined)?.name === "DataCloneError";

function recordedMetadata(
  optionalMetadata: readonly string[] | undefined,
  metadata: Metadata,
  columns: Recorded,
): Recorded {
  const names = Object.keys(metadata);
  for (const name of optionalMetadata ?? []) if (columns === true || columns.has(name)) names.push(name);
  return names.length > 0 ? new Map(names.map((name) => [name, true])) : NOTHING_RECORDED;
}

const metadataReaders = new WeakMap<Gate, boolean>();

/**
 * Whether a contract or the features may read metadata. Tracking them slows every episode, so it is skipped otherwise.
 */
function readsMetadata(gate: Gate): boolean {
  let reads = metadataReaders.get(gate);
  if (reads === undefined) {
    const proofs = [...(gate.actions?.values() ?? [])].flatMap(({ contract, readOnlyIf }) => [contract, readOnlyIf]);
    reads = [...proofs, scorerOf(gate).features?.(gate)].some((code) => code && maySee(code, 2));
    metadataReaders.set(gate, reads);
  }
  return reads;
}

/**
 * Wraps a gate for one episode, and tracks reads of the episode's gaps. A rule or contract that reads a gap is treated
 * as false, so that the candidate is scored and can be a loss. A score, stake or weight has no such safe default, so
 * the episode is refused. Spreading or cloning a value counts as reading all of it.
 */
export class GapTracker {
  readonly gate: Gate;
  /** Why the episode cannot be used. */
  refusal: string | undefined;
  /** For each rule or contract that read a gap: the path of the gap. */
  gapsRead: Map<string, string> | undefined;
  /** The actions and probes that a rule might have stopped. */
  possiblyStopped: Set<string> | undefined;
  private readonly sheet: SheetRecord;
  private readonly strayMetadata: string | undefined;
  private readonly optionalMetadata: readonly string[] | undefined;

  constructor(gate: Gate, { sheet, strayMetadata }: WholeEpisode) {
    this.sheet = sheet ?? WHOLE;
    this.strayMetadata = strayMetadata;
    this.optionalMetadata = gate.optionalMetadata;
    const { rules, actions, stake, weight, validator, features } = gate as ScoreGate & Pick<MarginGate, "features">;
    this.gate = rules.length > 0 ? { ...gate, rules: wrapCallbacks(rules, this.track) } : gate;
    // Any episode can lack metadata, and only a sheet can lack anything else.
    if (!sheet && !readsMetadata(gate)) return;
    const parts = { stake, weight, validator, features, actions };
    this.gate = { ...this.gate, ...wrapCallbacks(parts, this.track) } as Gate;
  }

  private readonly track: Wrap = (code, name, owner) => {
    if (name === "fires" || name === "contract" || name === "readOnlyIf") {
      const rule = name === "fires" ? (owner as Rule) : null;
      return (action, context, metadata) =>
        this.runPredicate(code, rule, action as Action, context, metadata as Metadata);
    }
    if (name === "weight") {
      const weigh = this.trackNumber((_, context) => code(context), name);
      return (context) => weigh({ name: "", args: {} }, context);
    }
    // These two belong to a remote validator, and get no part of the episode.
    if (name === "url" || name === "headers") return code;
    return this.trackNumber(code, name, name === "score" ? owner : undefined);
  };

  private trackNumber(code: Callback, name: string, owner?: object): Callback {
    const part = name === "score" || name === "features" ? "validator" : name;
    // Features may enumerate the context, since a field with no column is simply not learned.
    const mayList = name === "features" && this.sheet.context !== true && this.sheet.context.size > 0;
    const refuse = (path: string, read?: Read) => {
      if (mayList && read === "whole" && path.startsWith("context")) return;
      this.refusal ??= `the gate's ${part} reads ${described(path)}, which this row does not give. ${remedyFor(this.gate, path, this.sheet)}`;
    };
    const fail = (error: unknown): never => {
      if (isCloneError(error) && this.firstGap) refuse(this.firstGap);
      throw error;
    };
    const call = (action: unknown, context: unknown, metadata: unknown, then: (value: unknown) => unknown): unknown => {
      try {
        const stated = metadata && this.metadata(metadata as Metadata, null, refuse);
        const result = code.call(owner, this.action(action as Action, refuse), context, stated);
        return isThenable(result) ? Promise.resolve(result).then(then, fail) : then(result);
      } catch (error) {
        return fail(error);
      }
    };
    return (action, context, metadata) => {
      const tracked = this.context(context, refuse);
      return call(action, tracked, metadata, (value) => {
        if (context !== undefined || tracked === undefined || this.refusal || !maySee(code, 1)) return value;
        // Testing whether the context exists is not a tracked read, so compare with a run that has no context.
        return call(action, undefined, metadata, (without) => {
          if (toJson(without) !== toJson(value)) refuse("context");
          return without;
        });
      });
    };
  }

  /** The first gap that cloning the action and the context would read. */
  private get firstGap(): string | undefined {
    return this.sheet.args ? (this.sheet.context === true ? undefined : "context") : "args";
  }

  /** `rule` is null for a contract. */
  private runPredicate(
    test: Callback,
    rule: Rule | null,
    action: Action,
    context: unknown,
    metadata: Metadata = {},
  ): unknown {
    const { name } = action;
    let gap: string | undefined;
    const report: Report = (path) => {
      gap ??= path;
    };
    const stated = this.metadata(metadata, rule, report);
    const seen = this.action(action, report);
    try {
      const tracked = this.context(context, report);
      const result = test.call(rule, seen, tracked, stated);
      // Testing whether the context exists is not a tracked read, so compare with a run that has no context.
      const isStandIn = gap === undefined && context === undefined && tracked !== undefined;
      if (isStandIn && test.call(rule, seen, undefined, stated) !== result) gap = "context";
      if (gap === undefined) return result;
    } catch (error) {
      if (gap === undefined && !isCloneError(error)) throw error;
      gap ??= this.firstGap;
      // Only the metadata is left to have been cloned.
      if (gap === undefined) Reflect.ownKeys(stated as object);
      if (gap === undefined) return test.call(rule, action, context, metadata);
    }
    this.gapsRead ??= new Map();
    this.gapsRead.set(rule ? `the rule "${rule.name}"` : `the contract of "${name}"`, gap);
    this.possiblyStopped = (this.possiblyStopped ?? new Set<string>()).add(name);
    return false;
  }

  /** Describes the gaps that were read. Each text continues the sentence "In 12 episodes …". */
  describeGaps(): string[] | undefined {
    return (
      this.gapsRead &&
      Array.from(
        this.gapsRead,
        ([reader, path]) =>
          `${reader} reads ${described(path)}, which is not given. Calibration ignores that code in those episodes, so the threshold may be stricter than necessary. ${remedyFor(this.gate, path, this.sheet)}`,
      )
    );
  }

  private metadata(metadata: Metadata, rule: Rule | null, report: Report): unknown {
    const [own, shared] = [rule?.optionalMetadata, this.optionalMetadata];
    const optional = own && shared ? [...own, ...shared] : (own ?? shared);
    return trackReads(metadata, recordedMetadata(optional, metadata, this.sheet.metadata), "metadata", (path, read) => {
      this.refusal ??= this.strayMetadata;
      // By setting optionalMetadata, the gate's author states that the episodes contain all that callers send.
      if (!(read === "whole" && path === "metadata" && optional)) report(path, read);
    });
  }

  private action(action: Action, report: Report): Action {
    const { sheet } = this;
    if (sheet.name && sheet.args) return action;
    const args = trackReads(action.args, sheet.args || NOTHING_RECORDED, "args", report) as Action["args"];
    const tracked = { name: action.name, args };
    if (!sheet.name) trackField(tracked, "name", () => report("name", "value"));
    return tracked;
  }

  private context(context: unknown, report: Report): unknown {
    const recorded = this.sheet.context;
    return recorded === true ? context : trackReads(context ?? {}, recorded, "context", report);
  }
}
