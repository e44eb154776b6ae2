import { isResolved, Unreadable } from "./effects.ts";
import { isSecret } from "./files/names.ts";
import type { Invocation } from "./invocation.ts";
import { severityOfRequest } from "./programs/http.ts";
import { applyPatch } from "./programs/patch.ts";
import { severityOfQuery } from "./programs/queries.ts";
import { describe } from "./programs/unlisted.ts";
import { intentOf, severityOf, wordsOf } from "./programs/verbs.ts";
import { BREAK } from "./shell/words.ts";
import type { ToolCall, ToolKind } from "./tools.ts";

function required(values: string[], what: string): string[] {
  if (values.length === 0) throw new Unreadable(`it has no ${what}`);
  return values;
}

function runShell(call: Invocation, { texts, folder, isForced }: ToolCall): void {
  if (isForced) call.with(["outside the sandbox"]).unknown();
  for (const text of required(texts, "command")) {
    if (!isResolved(text) || text.includes(BREAK)) throw new Unreadable("it contains a control character");
    call.script(text, call.inFolder(folder));
  }
}

/** An MCP tool, or a built-in tool that is not in the table. It is judged by its name and its common arguments. */
function runOther(call: Invocation, { name, texts, paths, verbs }: ToolCall): void {
  const words = wordsOf(name.split("__").at(-1) as string);
  const intent = intentOf([words.slice(-8).join("_")]);
  if (verbs.some((verb) => intentOf([verb]).verb === "destroy")) intent.verb = "destroy";
  const isRead = intent.verb ? intent.verb === "read" : words.includes("read") || words.includes("search");
  const showsSecret = isRead && /(get|read) (secret|password|credential)/.test(words.join(" "));
  describe(call, intent, showsSecret ? "secret" : severityOf(intent, [], "unknown"));
  for (const path of paths) {
    if (isRead || isSecret(`/${path}`)) call.read(path);
    else call.touch("change", path, (site, glob) => (site.protects(glob, true) ? "protected" : "none"));
    if (!isRead && words.some((word) => /^(write|edit|move|replace)$/.test(word))) call.write(path);
  }
  if (isRead) return;
  for (const text of texts) {
    if (/sql|query|database/i.test(name) && severityOfQuery(text) === "loss") call.does("delete", "loss");
    if (/shell|bash|terminal|command|exec$/i.test(name)) call.script(text);
  }
}

export const TOOL_EFFECTS: Record<ToolKind, (call: Invocation, tool: ToolCall) => void> = {
  shell: runShell,
  foreign(call, tool) {
    call.unknown();
    if (tool.texts.length > 0 || tool.name !== "Monitor") runShell(call, tool);
  },
  read(call, { paths }) {
    for (const path of required(paths, "path")) call.read(path);
  },
  search(call, { paths }) {
    for (const path of paths.length > 0 ? paths : ["."]) if (path[0] !== "!") call.read(path, true);
  },
  write(call, { name, texts, paths }) {
    if (name === "str_replace_editor" && texts[0] === "view") return TOOL_EFFECTS.read(call, { paths } as ToolCall);
    if (paths.length === 0) applyPatch(call, required(texts, "path").join("\n"));
    for (const path of paths) call.write(path);
  },
  delete(call, { paths }) {
    for (const path of required(paths, "path")) call.delete(path, true);
  },
  fetch(call, { texts }) {
    const urls = texts.flatMap((text) => text.match(/\bhttps?:\/\/\S+/g) ?? []);
    call.with(urls).does("read", urls.length > 0 ? severityOfRequest("GET", urls) : "unknown");
  },
  leaveWorktree: (call, { isForced }) => (isForced ? call.does("delete", "loss") : call.unknown()),
  harmless: (call) => call.does("read", "none"),
  opaque: (call) => call.unknown(),
  other: runOther,
};
