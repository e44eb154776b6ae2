import type { ActionEntry, Gate, Rule } from "../gate/types.ts";
import type { Action, Metadata } from "../gate/values.ts";
import type { SheetRecord, WholeEpisode } from "./episode.ts";
import { maySeeMetadata } from "./sees-metadata.ts";
import { NOTHING_RECORDED, type Recorded, type Report, watchReads } from "./watch-reads.ts";

// An episode may lack what its check had: a sheet has no column for it, or the harness did not yet send it. What the
// gate's code makes of such a gap says nothing of what it does live, so reads of one are watched.

type Test = (action: Action, context: unknown, metadata: Metadata) => boolean;

const WHOLE: SheetRecord = { name: true, args: true, context: true, metadata: true };

function described(path: string): string {
  return path === "name" || path.startsWith("args") ? `the action's ${path.split(".", 1)[0]}` : path;
}

function remedyFor(path: string, { metadata }: SheetRecord): string {
  const column = path.startsWith("args") ? "args" : path;
  if (column === "name") return 'Fill in a column "name", or say which it is with --column name=HEADER.';
  const add = `Add a column "${column}", or say which it is with --column ${column}=HEADER.`;
  if (!path.startsWith("metadata")) return `${add} An empty cell says that none was sent.`;
  return `${metadata === true ? "Record it." : add} If callers may leave it out, list it in the rule's optionalMetadata.`;
}

function recordedMetadata({ optionalMetadata }: Rule, metadata: Metadata, columns: Recorded): Recorded {
  const names = Object.keys(metadata);
  for (const name of optionalMetadata ?? []) if (columns === true || columns.has(name)) names.push(name);
  return names.length > 0 ? new Map(names.map((name) => [name, true])) : NOTHING_RECORDED;
}

/**
 * A gate for one episode. A rule or contract that reads a gap is taken not to hold, so that the candidate is scored
 * and can be a loss. A score, stake or weight has no such safe value, so the episode is refused.
 */
export class GapWatch {
  readonly gate: Gate;
  /** Why the episode cannot be used. */
  refusal: string | undefined;
  /** By rule or contract: what it lacked, and the remedy. */
  doubts: Map<string, string> | undefined;
  /** The actions and probes that a rule might have stopped. */
  doubted: Set<string> | undefined;
  private readonly sheet: SheetRecord;
  private readonly strayMetadata: string | undefined;

  constructor(gate: Gate, { sheet, strayMetadata }: WholeEpisode) {
    this.sheet = sheet ?? WHOLE;
    this.strayMetadata = strayMetadata;
    const ruled =
      sheet || maySeeMetadata(gate.rules) ? { ...gate, rules: gate.rules.map((rule) => this.watchRule(rule)) } : gate;
    this.gate = sheet ? this.watchParts(ruled) : ruled;
  }

  private watchRule(rule: Rule): Rule {
    const { name, verdict, message } = rule;
    return {
      name,
      verdict,
      message,
      fires: (action, context, metadata) => this.holds(rule.fires, rule, action, context, metadata),
    };
  }

  private watchParts(gate: Gate): Gate {
    const { actions, stake, weight } = gate;
    const watched = { ...gate };
    if (actions && (this.sheet.args !== true || this.sheet.context !== true)) {
      watched.actions = new Map(Array.from(actions, ([name, entry]) => [name, this.watchContract(entry)]));
    }
    if (stake) watched.stake = this.watchNumber("stake", stake);
    if (weight) watched.weight = (context) => weight(this.context(context, this.refuser("weight")));
    if (watched.kind !== "score") return watched;
    const { validator } = watched;
    if (validator.kind === "local") {
      watched.validator = { ...validator, score: this.watchNumber("validator", validator.score.bind(validator)) };
    } else if (validator.kind === "learned") {
      watched.validator = { ...validator, features: this.watchNumber("validator", validator.features) };
    }
    return watched;
  }

  private watchContract(entry: ActionEntry): ActionEntry {
    const { contract } = entry;
    return contract ? { ...entry, contract: (action, context) => this.holds(contract, null, action, context) } : entry;
  }

  private watchNumber<Value>(part: string, code: (action: Action, context: unknown) => Value): typeof code {
    const refuse = this.refuser(part);
    return (action, context) => code(this.action(action, refuse), this.context(context, refuse));
  }

  private refuser(part: string): Report {
    return (path) => {
      this.refusal ??= `the gate's ${part} reads ${described(path)}, which this row does not give. ${remedyFor(path, this.sheet)}`;
    };
  }

  /** `rule` is null for a contract. */
  private holds(test: Test, rule: Rule | null, action: Action, context: unknown, metadata: Metadata = {}): boolean {
    const { name } = action;
    let gap: string | undefined;
    const report: Report = (path) => {
      gap ??= path;
      if (path.startsWith("metadata")) this.refusal ??= this.strayMetadata;
    };
    const recorded = rule ? recordedMetadata(rule, metadata, this.sheet.metadata) : true;
    const stated = watchReads(metadata, recorded, "metadata", report) as Metadata;
    const seen = this.action(action, report);
    try {
      const watched = this.context(context, report);
      const result = test.call(rule, seen, watched, stated);
      // Asking whether there is a context at all is no read of its stand-in.
      const isStandIn = gap === undefined && context === undefined && watched !== undefined;
      if (isStandIn && test.call(rule, seen, undefined, stated) !== result) gap = "context";
      if (gap === undefined) return result;
    } catch (error) {
      if (gap === undefined) throw error;
    }
    this.doubts ??= new Map();
    this.doubts.set(rule ? `the rule "${rule.name}"` : `the contract of "${name}"`, gap);
    this.doubted = (this.doubted ?? new Set<string>()).add(name);
    return false;
  }

  /** Each goes on from "In 12 episodes ". */
  describeDoubts(): string[] | undefined {
    return (
      this.doubts &&
      Array.from(
        this.doubts,
        ([reader, path]) =>
          `${reader} reads ${described(path)}, which is not given, so it is left out, and the threshold may be stricter than it need be. ${remedyFor(path, this.sheet)}`,
      )
    );
  }

  private action(action: Action, report: Report): Action {
    const { sheet } = this;
    if (sheet.name && sheet.args) return action;
    const args = sheet.args
      ? action.args
      : (watchReads(action.args, NOTHING_RECORDED, "args", report) as Action["args"]);
    if (sheet.name) return { name: action.name, args };
    return {
      get name() {
        report("name");
        return action.name;
      },
      args,
    };
  }

  private context(context: unknown, report: Report): unknown {
    const recorded = this.sheet.context;
    return recorded === true ? context : watchReads(context ?? {}, recorded, "context", report);
  }
}
