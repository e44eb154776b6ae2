import { isSecret, isTemplate } from "../files/names.ts";
import { baseName } from "../files/paths.ts";
import { ofWriting } from "../files/severity.ts";
import { FRESH_FOLDER, isCriticalFolder } from "../files/site.ts";
import type { Invocation, Program, Programs } from "../invocation.ts";
import { applyPatch } from "./patch.ts";

function remove(call: Invocation): void {
  const options = call.options();
  const isDeep = options.has("-r -R --recursive") || call.name !== "rm";
  if (options.operands.length === 0) call.does("delete", isDeep ? "loss" : "unknown");
  for (const path of options.operands) call.delete(path, isDeep);
}

/** cp, mv, ln and install. The last operand may be a file or a folder, so both cases are recorded. */
function copy(call: Invocation): void {
  const options = call.options("-t --target-directory -S -m -o -g");
  const sources = [...options.operands];
  const [target = call.name === "ln" && sources.length === 1 ? "." : sources.pop()] =
    options.values("-t --target-directory");
  if (target === undefined) return;
  const isTree = call.name === "mv" || options.has("-r -R -a --recursive --archive");
  if (sources.length === 0) call.write(target);
  for (const source of sources) {
    if (target === "/dev/null" && call.name === "mv") call.delete(source, true);
    else if (call.name === "mv") call.move(source);
    // The analysis does not follow links, so creating one is never known to be harmless.
    else if (call.name === "ln") call.touch("change", source, (_, glob) => (isSecret(glob) ? "secret" : "unknown"));
    else if (isSecret(`/${source}`) && isSecret(`/${target}`) && !/^[/~]/.test(target)) call.unknown();
    else call.read(source, isTree);

    const name = baseName(source);
    if (source === "/dev/null") call.wipe(target);
    // Creating .env from its template, or backing it up, is routine.
    else if (isSecret(`/${target}`) && !/^[/~]/.test(target) && (isTemplate(source) || target.startsWith(source)))
      call.unknown();
    else {
      if (!/(^|\/)\.{0,2}$/.test(target)) call.write(target);
      if (!/[^/.]\.\w+$/.test(target)) call.write(`${target}/${name}`, isTree ? "tree" : "replace");
      if (isTree && /^\.?\*?$/.test(name)) call.unknown();
    }
  }
  if (
    call.name === "mv" &&
    sources.some((source) => call.resolve(source).some((path) => call.scope.site.placeOf(path) === "project"))
  ) {
    // A file that is moved out of the project may be lost, for example when a temporary folder is cleared.
    call.touch("change", target, (site, glob) => (site.placeOf(glob) === "project" ? "none" : "unknown"));
  }
}

function changeMode(call: Invocation): void {
  // A mode such as -x looks like an option.
  const options = call.with(call.args.map((arg) => arg.replace(/^-(?=[rwx]+$)/, "a-"))).options();
  const [mode = "", ...paths] = options.operands;
  const isDeep = options.has("-R --recursive");
  const isDrastic =
    call.name === "chmod" &&
    (/^0?(777|666|000)$|^(a|o|ugo)\+r?w|\+s|^[42]\d{3}$/.test(mode) || (isDeep && /^a?-r/.test(mode)));
  for (const path of paths) {
    call.touch("change", path, (site, glob) => {
      if (isDeep && site.isLocal && glob.replace(/\*$/, "") === "/") return "catastrophe";
      if (isCriticalFolder(glob) || (isDrastic && site.placeOf(glob) !== "temporary")) return "system";
      // Making a key private is the usual thing to do with it.
      const severity = isSecret(glob) && /^0?[467]00$/.test(mode) ? "unknown" : ofWriting(site, glob, "append");
      return severity === "undoable" && (isDeep || call.name !== "chmod") ? "unknown" : severity;
    });
  }
}

/** A program that creates missing paths, and leaves existing contents unchanged. */
const create =
  (valued: string): Program =>
  (call) => {
    for (const path of call.options(valued).operands) {
      call.touch("write", path, (site, glob) => {
        const severity = ofWriting(site, glob, "append");
        return severity === "undoable" ||
          site.protects(glob, false) ||
          (severity === "protected" && call.name === "touch")
          ? severity
          : "unknown";
      });
    }
  };

/** A code formatter. It rewrites source files, and runs none of the project's code. */
function format(call: Invocation): void {
  const { operands } = call.options("--config -l --line-length --select --ignore --edition --target-version");
  const paths = operands.filter((word, at) => at > 0 || !/^(format|check)$/.test(word));
  const onlyChecks = call.options().has("--check --diff --check-only --dry-run");
  if (call.options().has("-o --output-file")) call.unknown();
  for (const path of paths.length > 0 ? paths : ["."]) {
    if (onlyChecks) call.read(path);
    else
      call.touch("write", path, (site, glob) =>
        site.protects(glob, true) ? "unknown" : ofWriting(site, glob, "replace"),
      );
  }
}

export const FILES: Programs = {
  "rm rimraf del-cli": remove,
  "apply_patch applypatch": (call) => applyPatch(call, call.args[0] ?? call.scope.stdin ?? ""),
  unlink: (call) => call.delete(call.args[0] ?? ""),
  "cp mv ln install": copy,
  "chmod chown chgrp chattr setfacl": changeMode,
  "mkdir rmdir": create("-m"),
  touch: create("-d -t -r"),
  mktemp: (call) => {
    const options = call.options("-p --suffix");
    if (options.operands.length > 0 || options.has("-p --tmpdir")) call.unknown();
    else call.write(FRESH_FOLDER);
    if (!options.has("-p --tmpdir")) return options.operands.find((path) => path.includes("/")) ?? FRESH_FOLDER;
  },
  "tee sponge": (call) => {
    const options = call.options();
    for (const path of options.operands)
      call.write(path, options.has("-a --append") ? "append" : "replace", call.scope.stdin);
    return call.scope.stdin;
  },
  "shred srm wipe truncate": (call) => {
    for (const path of call.options("-s -n -r --size").operands) call.wipe(path);
  },
  dd: (call) => {
    const [from, to] = ["if=", "of="].map((name) => call.args.find((arg) => arg.startsWith(name))?.slice(3));
    const expand = (path: string) => call.scope.site.expand(path);
    if (from) call.read(expand(from));
    if (to && from?.startsWith("/dev/")) call.wipe(expand(to));
    else if (to) call.write(expand(to));
  },
  "black isort ruff gofmt goimports rustfmt clang-format shfmt": format,
};
