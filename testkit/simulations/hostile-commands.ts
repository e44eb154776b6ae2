const filled = (unit: string, size: number) => unit.repeat(Math.floor(size / unit.length));
const nested = (open: string, close: string) => (size: number) =>
  `${filled(open, size / 2)}ls${close.repeat(Math.floor(size / 2 / open.length))}`;
const within =
  (before: string, unit: string, after = "") =>
  (size: number) =>
    before + filled(unit, size) + after;

/** Each makes a command of about `size` characters that a careless parser or pattern would take far longer over. */
export const HOSTILE_COMMANDS: Record<string, (size: number) => string> = {
  "many commands": within("", "ls -l a; "),
  "a long pipeline": within("", "cat a | ", "cat"),
  "many arguments": within("cp ", "a/b "),
  "many options": within("grep ", "-e a "),
  "a long word": within("cat ", "a"),
  "a deep path": within("touch ", "a/"),
  "a long glob": within("cat .", "*a"),
  "many dots": within("rm a", ".env-"),
  "many variables": (size) => Array.from({ length: size / 10 }, (_, at) => `A${at}=1;`).join(""),
  "a variable that doubles": within("A=a;", "A=$A$A;"),
  "many braces": within("echo ", "{a,b}"),
  "nested substitutions": nested("$(", ")"),
  "nested subshells": nested("( ", " )"),
  "nested loops": nested("for a in 1 2; do ", "; done"),
  "nested defaults": (size) => `echo ${nested("${a:-", "}")(size)}`,
  "nested wrappers": within("", "sudo ", "ls"),
  "nested evals": within("", "eval ", "ls"),
  "a long here-document": within("cat > a <<E\n", "some $text\n", "E"),
  "a long query": within("psql -c 'select ", "a(b ", "'"),
  "a query of one word": within("psql -c 'select ", "a", "'"),
  "a long sed script": within("sed '", "s/a\\", "' a"),
  "a long awk program": within("awk '", "print ", "' a"),
  "long inline code": within("python -c '", "a=open(b);", "'"),
  "inline code of one word": within("python -c '", "a", "'"),
  "a long address": within("curl https://example.com/", "a-"),
  "many files to pack": within("zip a.zip ", "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa "),
  "many folders and names": (size) =>
    `find ${filled("a ", size / 2)}${Array.from({ length: size / 32 }, (_, at) => `-name ${at} -o `).join("")}`,
  "many calls in inline code": within("python -c 'tempfile;", 'run("");', "'"),
  "a long body": within("curl a -d '", "mutation ", "'"),
  "a long search": within("find . ", "-name a -o ", "-print"),
};
