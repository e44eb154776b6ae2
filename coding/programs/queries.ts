import { isResolved, moreSevere, type Severity } from "../effects.ts";
import { setOf } from "../wildcards.ts";
import { destroys } from "./verbs.ts";

// What a query does, in SQL and in the languages of Redis and MongoDB.

/** Matches strings and comments. An unclosed one runs to the end of the text, which keeps matching linear. */
const TEXT_OR_COMMENT = /'[^']*'?|"[^"]*"?|`[^`]*`?|--[^\n]*|\/\*(?!!)[\s\S]*?(?:\*\/|$)/g;

const LOSES =
  /^(drop|truncate|delete|update|merge|replace|purge|reset|restore|shutdown|flush(all|db)|del|unlink|swapdb|xtrim|\.restore|revoke)\b/;
const CONTAINS_LOSS =
  /\b(delete\s+from|drop\s+(table|column|database|schema|partition)|truncate\s+table|insert\s+overwrite|detach\s+delete|or\s+replace\s+table)\b/;
const READS =
  /^(select|with|show|explain|describe|desc|values|table|pragma table_\w+|\\(d\w*\+?|l\+?|x|conninfo)|\.(tables|schema|indexes|databases|headers|mode))(?![\w])/;
const WRITES = /\b(into|insert|update|delete|merge|analyze|create|set)\b|\\[!gio]/;

/** Functions and keywords that have no side effects. Any other function may change data. */
const PURE =
  setOf(`count sum min max avg round abs length lower upper substr substring coalesce nullif cast date now version in as
  from where and or not on exists over join select values any filter using extract date_trunc to_char concat distinct
  current_database pg_size_pretty pg_database_size pg_total_relation_size pg_relation_size table_info json_extract`);

function ofStatement(statement: string): Severity {
  const called = Array.from(statement.matchAll(/\b(\w+) ?\(/g), ([, name = ""]) => name);
  const text = statement.toLowerCase();
  if (/^explain\b/.test(text) && !/\banaly[sz]e\b/.test(text)) return "none";
  if (
    LOSES.test(text) ||
    CONTAINS_LOSS.test(text) ||
    called.some((name) => (/^[a-z]/.test(name) && destroys(name)) || /^(update|replace)Many$/.test(name))
  )
    return "loss";
  if (/^alter\b/.test(text) && /\b(drop(?! (not null|default))|delete|truncate)\b/.test(text)) return "loss";
  if (/^(with|explain)\b/.test(text) && /\bupdate \S+ set\b/.test(text)) return "loss";
  return READS.test(text) && !WRITES.test(text) && called.every((name) => PURE.has(name.toLowerCase()))
    ? "none"
    : "unknown";
}

/** Whether arbitrary text is a destructive query. The strict pattern avoids prose such as "Delete the old rows". */
export const isDestructiveQuery = (text: string): boolean =>
  /^(DROP|TRUNCATE|DELETE FROM|ALTER|drop (table|database|schema|index|view|measurement)|truncate table|delete from|alter table) /.test(
    text,
  ) && severityOfQuery(text) === "loss";

export function severityOfQuery(query: string): Severity {
  const bare = query.replace(TEXT_OR_COMMENT, (found) => (/^['"`]/.test(found) ? " _ " : " "));
  // A client's own commands end with their line.
  const statements = bare
    .split(/;|\n(?=[.\\]|(?:drop|truncate|delete|flushall|flushdb|del)\b)/i)
    .map((each) => each.replace(/\s+/g, " ").trim());
  // Dialects differ on backslashes and dollars, so a quote may end elsewhere than it seems to.
  const least: Severity = isResolved(query) && !/\\['"]|\$\w*\$|#/.test(query) ? "none" : "unknown";
  return statements.filter(Boolean).map(ofStatement).reduce(moreSevere, least);
}
