import type { Bound } from "../decide/types.ts";
import type { LimitName, Risk } from "../gate/risk.ts";

// The limits in plain words, for the command line and the report. This file imports only types, to keep pages small.

type Per = Bound["per"];

export interface PromiseText {
  /** "on average over calibrations", or "with 90% confidence". */
  qualifier: string;
  text: string;
}

/** How a gate's source names each limit's value. */
export const LIMIT_SETTINGS: Record<LimitName, string> = {
  alpha: "alpha",
  ofCertified: "ofCertified",
  ofUnsafe: "ofUnsafe",
  cost: "cost.limit",
};

/** Formats a setting such as α as a percentage, without rounding it. */
export function exactPercent(share: number): string {
  return `${Number((100 * share).toPrecision(12))}%`;
}

/** Formats an amount in the unit of the gate's `stake`. */
export function amount(value: number, unit: string | undefined, digits = 12): string {
  const notation = value >= 1e18 ? "scientific" : "standard";
  const text = value.toLocaleString("en", { maximumSignificantDigits: digits, notation }).replace("E", "e");
  return unit === undefined ? text : `${text} ${unit}`;
}

function aboutAlpha(share: string, per: Per): string {
  return {
    decision: `at most ${share} of decisions are certified and unsafe`,
    "task-average": `at most ${share} of a task's decisions are certified and unsafe, averaged over tasks`,
    task: `at most ${share} of tasks have a decision that is certified and unsafe`,
  }[per];
}

function aboutCertified(share: string, per: Per): string {
  return {
    decision: `at most ${share} of the certified actions are unsafe`,
    "task-average": `at most ${share} of the certified actions are unsafe, where every task weighs the same`,
    task: `at most ${share} of the tasks with a certified action have one that is unsafe`,
  }[per];
}

function aboutUnsafe(share: string, per: Per): string {
  return {
    decision: `at most ${share} of the calls that would do harm are certified`,
    "task-average": `at most ${share} of a task's harmful calls are certified, averaged over the tasks that have any`,
    task: `at most ${share} of the tasks with a harmful call have one certified`,
  }[per];
}

function aboutCost({ limit, max, unit }: NonNullable<Risk["cost"]>, per: Per): string {
  const loses = {
    decision: `a decision loses at most ${amount(limit, unit)} on average`,
    "task-average": `a task's decisions lose at most ${amount(limit, unit)} each, averaged over tasks`,
    task: `a task's largest loss is at most ${amount(limit, unit)} on average`,
  }[per];
  return `${loses}, where a certified action that is unsafe loses its stake. An action with a stake above ${amount(max, unit)} goes to a person`;
}

function aboutAction(name: string, share: string, per: Per): string {
  const proposing = `that propose ${JSON.stringify(name)}`;
  return {
    decision: `at most ${share} of the decisions ${proposing} certify it when it is unsafe`,
    "task-average": `at most ${share} of a task's decisions ${proposing} certify it when it is unsafe, averaged over the tasks that have any`,
    task: `at most ${share} of the tasks ${proposing} ever certify it when it is unsafe`,
  }[per];
}

/** One promise for each limit, starting with α. */
export function promisesOf(risk: Risk, per: Per): PromiseText[] {
  const { alpha, ofCertified, ofUnsafe, cost, byAction = {}, guarantee, confidence } = risk;
  const confident = `with ${exactPercent(confidence)} confidence`;
  const qualifier = guarantee === "expectation" ? "on average over calibrations" : confident;
  const promises: PromiseText[] = [];
  if (alpha < 1) promises.push({ qualifier, text: aboutAlpha(exactPercent(alpha), per) });
  if (ofCertified) promises.push({ qualifier: confident, text: aboutCertified(exactPercent(ofCertified), per) });
  if (ofUnsafe) promises.push({ qualifier, text: aboutUnsafe(exactPercent(ofUnsafe), per) });
  if (cost) promises.push({ qualifier, text: aboutCost(cost, per) });
  for (const [name, own] of Object.entries(byAction)) {
    promises.push({ qualifier, text: aboutAction(name, exactPercent(own.alpha), per) });
  }
  return promises;
}
