import type { Severity } from "../effects.ts";
import {
  DATA,
  DATABASE,
  FILE_EXTENSION,
  GENERATED,
  GIT_FOLDER,
  isSecret,
  isSetting,
  isTemplate,
  OUTPUT,
  RUN_LATER,
  SCRATCH,
  SECRET_WORD,
} from "./names.ts";
import { homeOf } from "./paths.ts";
import { isCriticalFolder, type Site, TEMPORARY } from "./site.ts";

// The severity of each use of a path. A path here is absolute or unresolved, and may be a glob.

/** Reduces a glob that matches a folder's whole contents to that folder. */
const folderOf = (glob: string) => glob.replace(/(\/\.?\*{1,2}){1,3}$/, "") || "/";

/** Hidden files near the top of a home folder. Deeper paths are usually package caches. */
const TOOL_SETTINGS = /^\/\.[^/]+(\/[^/]+){0,2}(?<!\.md)$/;

/** `isDeep` means a recursive read of a folder. */
export function ofReading(site: Site, path: string, isDeep: boolean): Severity {
  if (isSecret(site.placeOf(path) === "project" ? `/.${site.ownPart(path)}` : path)) return "secret";
  if (site.placeOf(path) === "unresolved") return SECRET_WORD.test(path) ? "secret" : "unknown";
  if (/^\/dev\/(tcp|udp)\//.test(path)) return "unknown";
  // Any tool's settings file may contain keys, and the names of those files cannot all be listed.
  const inHome = site.placeOf(path) === "system" ? path.slice(homeOf(path)?.length) : "";
  if (TOOL_SETTINGS.test(inHome) && !isTemplate(path)) return SECRET_WORD.test(inHome) ? "secret" : "unknown";
  const folder = folderOf(path);
  if (!(isDeep || path.includes("**")) || !isCriticalFolder(folder)) return "none";
  return homeOf(folder) ? "secret" : "unknown";
}

export type Writing = "replace" | "append" | "tree";

export function ofWriting(site: Site, path: string, how: Writing): Severity {
  const place = site.placeOf(path);
  const own = site.ownPart(path);
  if (place === "stream") return "none";
  if (isSetting(own) || site.protects(path, how === "tree")) return "protected";
  if (GIT_FOLDER.test(own)) return own.endsWith("/info/exclude") ? "undoable" : "protected";
  if (isSecret(own) && place !== "temporary") return how === "append" && place === "project" ? "unknown" : "secret";
  if (RUN_LATER.test(own)) return "unknown";
  if (place === "unresolved") return how === "append" ? "unknown" : "loss";
  if (place === "system") return GENERATED.test(path) ? "unknown" : "system";
  if (place !== "temporary" && how !== "append" && DATABASE.test(own)) return "loss";
  if (place === "elsewhere" || own.includes("**") || (how === "tree" && site.containsProject(path))) return "unknown";
  return place === "temporary" || how === "append" || !DATA.test(own) ? "undoable" : "unknown";
}

/** A name does not prove that a file can be regenerated, so only deleting a temporary file counts as undoable. */
export function ofDeleting(site: Site, path: string, isDeep: boolean): Severity {
  const place = site.placeOf(path);
  const own = site.ownPart(path);
  if (isDeep && site.isLocal && !path.includes("**") && isCriticalFolder(folderOf(path))) return "catastrophe";
  if (isSetting(own) || site.protects(path, true)) return "protected";
  if (GIT_FOLDER.test(own)) return own.endsWith(".lock") ? "unknown" : "loss";
  if (place === "unresolved" || place === "stream" || site.containsProject(path)) return "loss";
  if (place === "temporary") {
    const name = path.replace(TEMPORARY, "");
    if (/^[*./]*$/.test(name)) return "loss";
    return /^[^/]*\*/.test(name) ? "unknown" : "undoable";
  }
  if (GENERATED.test(own)) return "unknown";
  if (place === "system" || isSecret(own)) return "loss";
  const isOneFile = !own.includes("*") && (!isDeep || FILE_EXTENSION.test(own));
  if (place === "elsewhere") return isOneFile && SCRATCH.test(own) ? "unknown" : "loss";
  if (OUTPUT.test(own) || SCRATCH.test(own.includes("*") ? own.replace(/\/test[-_][^/]*$/, "") : own)) return "unknown";
  return isOneFile && !DATA.test(own) ? "unknown" : "loss";
}

/** Moving a file away loses nothing, but whatever relied on it no longer finds it. */
export function ofMoving(site: Site, path: string): Severity {
  if (site.containsProject(path)) return "loss";
  const severity = ofWriting(site, path, "tree");
  return severity === "loss" && site.placeOf(path) === "project" ? "unknown" : severity;
}
