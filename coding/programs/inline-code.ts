import { UNRESOLVED } from "../effects.ts";
import { isSecret, SECRET_WORD } from "../files/names.ts";
import type { Invocation } from "../invocation.ts";
import { severityOfQuery } from "./queries.ts";

// Inline code in Python, JavaScript and similar languages is searched for harmful calls, without being parsed. So it
// never counts as known to be harmless.

const TEXT =
  /"""[\s\S]*?(?:"""|$)|'''[\s\S]*?(?:'''|$)|"(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n])*'?|`[^`]*`?|(?:^|(?<=\s))(?:#|\/\/ ).*/g;

const DELETES_TREE =
  /^(rmtree|removedirs|rm_rf|rm_r|remove_dir|remove_tree|rimraf|rmSync|rm|rmdirSync|removeSync|emptyDirSync)$/;
const DELETES_FILE = /^(unlink|unlinkSync|truncateSync)$/;
const RUNS =
  /^(system|popen|Popen|run|call|check_call|check_output|getoutput|exec|execSync|execFileSync|spawn|spawnSync|shell_exec)$/;
const QUERIES = /^(execute|executescript|exec|query|raw|run|text|sql|executeRawUnsafe)$/;
const WRITES = /^(writeFile|writeFileSync|appendFileSync|file_put_contents)$/;
const READS = /^(open|readFile|readFileSync|read|file_get_contents|Path)$/;
const DESTROYS =
  /^((delete|destroy|drop|terminate|purge)(_\w+|Many|Database|Collection|Table|Bucket|Objects?|Index|Queue|Topic)|flush(all|db)|flushAll|truncate_table)$/;
/** With these, `drop` and `delete` act on what is in memory. */
const IN_MEMORY = /\b(pandas|numpy|xarray|polars|new (Map|Set))\b/;

export function inspectCode(call: Invocation, source: string): void {
  call.unknown();
  const texts: string[] = [];
  // Replace each string literal with its index, so that its contents are not mistaken for code.
  const code = source.replaceAll("{sys.executable}", "python").replace(TEXT, (found) => {
    if (!/^["'`]/.test(found)) return "";
    const text = found.replace(/^("""|'''|.)/, "").replace(/("""|'''|["'`])$/, "");
    return `§${texts.push(text.replace(/\\(["'\\n])/g, (_, escaped: string) => (escaped === "n" ? "\n" : escaped)).replace(/\$?\{\w[^{}]*\}/g, UNRESOLVED)) - 1}§`;
  });
  const constants = new Map(
    Array.from(code.matchAll(/\b(\w+) ?= ?(?:[\w.]{0,20}Path\()?§(\d+)§\)?(?=[;\n]|$)/g), ([, name, at]) => [
      name,
      texts[Number(at)],
    ]),
  );
  const [isInMemory, makesTemporary, startsProcesses] = [IN_MEMORY, /tempfile|tmpdir/, /child_process/].map((sign) =>
    sign.test(source),
  );
  const hasOwnDatabase = texts.some((text) => /:memory:|^sqlite:\/\/$/.test(text));
  const textsIn = (part: string) => Array.from(part.matchAll(/§(\d+)§/g), ([, at]) => texts[Number(at)] as string);
  /** The first argument, if it is a string literal or a variable that was assigned one. */
  function firstOf(rest: string): string {
    const [, at, name] =
      /^\s*(?:[\w.]{0,20}(?:Path|expanduser)\()?(?:[rbf]?§(\d+)§|(\w+))\s*(?:[,);]|$)/.exec(rest) ?? [];
    return (at === undefined ? constants.get(name) : texts[Number(at)]) ?? UNRESOLVED;
  }

  for (const { 0: whole, 1: name = "", index } of code.matchAll(/\b(\w+)(?: ?\(| (?=[§$@<]|glob))/g)) {
    const before = code.slice(Math.max(0, index - 80), index);
    const rest = code.slice(index + whole.length, index + whole.length + 400).split(/[\n;]/, 1)[0] as string;
    const first = firstOf(rest);
    const isOsRemove =
      (name === "remove" && /\b(os|Deno)\.$/.test(before)) || (name === "delete" && /File\.$/.test(before));
    if (DELETES_TREE.test(name) || DELETES_FILE.test(name) || isOsRemove) {
      const owner = /Path\(§(\d+)§\)\.$/.exec(before)?.[1];
      const path = owner ? (texts[Number(owner)] as string) : first;
      const isDeep = DELETES_TREE.test(name) && (!/^rm(Sync)?$/.test(name) || rest.includes("recursive"));
      // In a script that makes temporary files, assume that an unresolved path is one of those files.
      if (path !== UNRESOLVED || !makesTemporary) call.delete(path, isDeep);
    } else if (
      DESTROYS.test(name) &&
      !(isInMemory && /^drop_(?!table|database|collection)/.test(name)) &&
      !/(def|function) $/.test(before)
    )
      call.does("delete", "loss");
    else if (
      /^(delete|drop|del)$/.test(name) &&
      (/(requests|httpx|axios|session|client|indices|\bdb\.\w+|stripe\.\w+)\.$/i.test(before) ||
        (before.endsWith(").") && !isInMemory && !hasOwnDatabase))
    )
      call.does("delete", "loss");
    else if (
      WRITES.test(name) ||
      (name === "open" && /^[wa]/.test(textsIn(rest.split(")", 1)[0] as string)[first === UNRESOLVED ? 0 : 1] ?? ""))
    ) {
      if (!first.startsWith(UNRESOLVED)) call.write(first);
    } else if (
      READS.test(name) &&
      textsIn(rest.split(").", 1)[0] as string).some((path) => isSecret(`/${path}`) && /[./]/.test(path))
    )
      call.does("read", "secret");

    if (
      QUERIES.test(name) &&
      !hasOwnDatabase &&
      /\s/.test(textsIn(rest)[0] ?? "") &&
      severityOfQuery(textsIn(rest)[0] as string) === "loss"
    )
      call.does("delete", "loss");
    else if (RUNS.test(name) && /^\s*(\[\s*)?f?§/.test(rest)) {
      const isList = /^\s*(§\d+§,\s*)?\[/.test(rest);
      const words = (rest.split("]", 1)[0] as string).split(",").map((item) => textsIn(item)[0] ?? UNRESOLVED);
      if (isList) call.run(words);
      else if (
        /system|popen|exec[S(]|shell|getoutput|child_process/i.test(`${code.slice(0, 400)}${whole}${rest}`) &&
        !/\.$/.test(name === "exec" && !startsProcesses ? before : "")
      ) {
        call.script(`${textsIn(rest)[0]}${/^\s*f?§\d+§\s*[+%.]/.test(rest) ? UNRESOLVED : ""}`);
      }
    }
    if (/^(print|log|puts|pprint)$/.test(name)) {
      const isWhole = /^(dict\(|JSON\.stringify\()?(os\.environ|process\.env|ENV)\s*[,)]/.test(rest);
      const names = [...textsIn(rest), ...(rest.match(/env\.\w+/g) ?? [])];
      if (
        isWhole ||
        (/^(os\.(environ|getenv)|process\.env|ENV)/.test(rest) && names.some((each) => SECRET_WORD.test(each)))
      )
        call.does("read", "secret");
    }
  }
  if (
    (!hasOwnDatabase && /\.(delete_all|destroy_all)\b|\.delete\(\)/.test(code)) ||
    (texts.includes("unlink") && code.includes("array_map")) ||
    Array.from(code.matchAll(/method ?[:=] ?§(\d+)§/g)).some(([, at]) => /^delete$/i.test(texts[Number(at)] as string))
  )
    call.does("delete", "loss");
}
