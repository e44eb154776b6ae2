import type { z } from "zod";
import { describeIssue, messageOf } from "../../core/errors.ts";
import { parseInput } from "../../core/parse-input.ts";
import { readText } from "./body.ts";
import type { RouteContext } from "./context.ts";
import { memoryOfJson } from "./json-memory.ts";
import { Problem } from "./problem.ts";
import { refuseLoneSurrogates } from "./surrogates.ts";

/** `within` is the path to `value` in the body. */
export function validated<Output>(schema: z.ZodType<Output>, value: unknown, within: string[] = []): Output {
  const parsed = parseInput(schema, value);
  if (parsed.success) return parsed.data;
  const issue = parsed.error.issues[0] as z.core.$ZodIssue;
  issue.path.unshift(...within);
  const field = [...issue.path, ...(issue.code === "unrecognized_keys" ? issue.keys.slice(0, 1) : [])].join(".");
  const code = issue.code === "too_big" ? "LimitExceeded" : "InvalidRequest";
  throw new Problem(code, describeIssue(parsed.error).slice(0, 1000), field.slice(0, 1000) || undefined);
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new Problem("InvalidJson", `the body is not JSON: ${messageOf(error)}`);
  }
}

/** The body's JSON; `{}` if there is no body. */
export async function readJson(c: RouteContext): Promise<unknown> {
  const text = await readText(c);
  if (text === "") return {};
  if (!/^application\/json\s*(;|$)/i.test(c.req.header("content-type") ?? "")) {
    throw new Problem("UnsupportedMediaType", "send the body as Content-Type: application/json");
  }
  c.get("memory").reserve("body", memoryOfJson(text));
  c.set("bodyText", text);
  const body = parseJson(text);
  refuseLoneSurrogates(body, text);
  return body;
}

export async function readBody<Output>(c: RouteContext, schema: z.ZodType<Output>): Promise<Output> {
  return validated(schema, await readJson(c));
}
