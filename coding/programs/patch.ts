import { withSlashes } from "../files/paths.ts";
import type { Invocation } from "../invocation.ts";

/** The effects of a patch in the format of Codex and Copilot. */
export function applyPatch(call: Invocation, patch: string): void {
  const files = [...patch.matchAll(/^[ \t]*\*\*\* (Add File|Update File|Delete File|Move to):(.*)/gm)];
  if (files.length === 0) call.does("write", "unreadable");
  for (const [, verb, path = ""] of files) {
    if (verb === "Delete File") call.delete(withSlashes(path.trim()));
    else call.write(withSlashes(path.trim()));
  }
}
