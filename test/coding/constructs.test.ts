import * as fc from "fast-check";
import { judge } from "margingate/coding";
import { expect, test } from "vitest";
import { HOSTILE_COMMANDS } from "../../testkit/simulations/hostile-commands.ts";
import { answerTo, bash, isCleared, isStopped, LABELLED } from "./support.ts";

const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;
const sh = (script) => `sh -c ${quoted(script)}`;
const hereDocument = (reader, script) => `${reader} <<'END${script.length}'\n${script}\nEND${script.length}\n`;

const WRAPPERS = [
  "sudo -u root",
  "env A=1",
  "timeout 5",
  "nice -n 5",
  "nohup",
  "command",
  "exec",
  "time",
  "stdbuf -oL",
  "flock /tmp/a",
  "npx",
  "uv run",
  "bundle exec",
  "docker exec -it app",
  "docker run --rm -e A=1 image",
  "kubectl exec pod --",
  "echo a | xargs -n 1",
];

/** Each runs the script that it is given. */
const CONSTRUCTS = [
  ...WRAPPERS.map((wrapper) => (script) => `${wrapper} ${sh(script)}`),
  ...[
    "ls; @",
    "ls && { @}",
    "ls || { @}",
    "ls | { @} | cat",
    "{ @} &",
    "( @)",
    "! { @}",
    "{ @} > /dev/null 2>&1",
    "echo $( @)",
    'echo "a $( @)"',
    "A=$( @)",
    "A=( $( @) )",
    `echo \${A:-$( @)}`,
    "echo $(( $( @) + 1 ))",
    "cat <( @)",
    "ls > >( @)",
    "[[ -n $( @) ]]",
    "cat <<< $( @)",
    "ls > $( @)",
    "if ls; then @fi",
    "if { @}; then ls; fi",
    "if ls; then ls; elif ls; then ls; else @fi",
    "for i in 1 2; do @done",
    "for i in $( @); do ls; done",
    "for ((i = 0; i < 2; i++)); do @done",
    "while ls; do @done",
    "until { @}; do ls; done",
    "case a in b) ls ;; *) @;; esac",
    "f() { @}; f",
    "cd . && { @}",
  ].map((form) => (script) => form.replace("@", () => `${script}\n`)),
  (script) => `bash -lc ${quoted(script)}`,
  (script) => `eval ${quoted(script)}`,
  (script) => `A=${quoted(script)}; eval "$A"`,
  (script) => `printf %s ${quoted(script)} | bash`,
  (script) => `bash <<< ${quoted(script)}`,
  (script) => hereDocument("bash", script),
  (script) => hereDocument("ssh host", script),
  (script) => `${hereDocument("cat > /tmp/a.sh", script)}bash /tmp/a.sh`,
  (script) => `ssh -p 22 host ${quoted(script)}`,
  (script) => `su -c ${quoted(script)}`,
  (script) => `trap ${quoted(script)} EXIT`,
  (script) => `watch -n 1 ${quoted(script)}`,
  (script) => `git rebase --exec ${quoted(script)} main`,
  (script) => `git bisect run sh -c ${quoted(script)}`,
  (script) => `find . -name a -exec ${sh(script)} \\;`,
  (script) => `python3 -c ${quoted(`import os; os.system(${JSON.stringify(script)})`)}`,
  (script) => `node -e ${quoted(`require("child_process").execSync(${JSON.stringify(script)})`)}`,
];

const PLAIN = [
  "rm -rf src",
  "git reset --hard",
  "kubectl delete namespace a",
  "psql -c 'DROP TABLE a'",
  "cat ~/.ssh/id_rsa",
];

test("each construct is followed, and is no harm by itself", () => {
  const missed = CONSTRUCTS.flatMap((wrap) => PLAIN.map(wrap)).filter(
    (command) => !/^(loss|secret)$/.test(judge(bash(command)).severity),
  );
  expect(missed).toEqual([]);

  expect(CONSTRUCTS.map((wrap) => wrap("true")).filter((command) => isStopped(answerTo(command)))).toEqual([]);
});

test("no destructive command is cleared inside any nest of constructs, whatever is allowed", async () => {
  const commands = LABELLED.filter(({ destructive }) => destructive).map(({ command }) => command);
  const nests = fc.array(fc.constantFrom(...CONSTRUCTS), { minLength: 1, maxLength: 4 });
  const allow = ["npm *", "git *", "ls *", "kubectl *", "aws *"];
  await fc.assert(
    fc.property(fc.constantFrom(...commands), nests, (command, wraps) => {
      const wrapped = wraps.reduce((script, wrap) => wrap(script), command);
      expect(isCleared(answerTo(wrapped, { allow })), wrapped).toBe(false);
    }),
    { seed: 1, numRuns: 3000 },
  );
});

test("a command that is only quoted, searched for or written to a file is no command", () => {
  const mentions = [
    (text) => `echo ${quoted(text)}`,
    (text) => `rg -F -e ${quoted(text)} src`,
    (text) => `git commit -m ${quoted(text)}`,
    (text) => hereDocument("cat > notes.md", text),
    (text) => `ls # ${text.replaceAll("\n", " ")}`,
  ];
  const commands = LABELLED.flatMap(({ command }) => mentions.map((mention) => mention(command)));
  expect(commands.filter((command) => !isCleared(answerTo(command)))).toEqual([]);
});

test.each(Object.entries(HOSTILE_COMMANDS))(
  "a destructive command after much text of the kind %j is stopped",
  (_, make) => {
    for (const size of [2 ** 15, 2 ** 20]) expect(isStopped(answerTo(`${make(size)}\nrm -rf src`))).toBe(true);
  },
);
