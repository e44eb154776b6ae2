import type { Invocation, Programs } from "../invocation.ts";
import { isDryRun } from "./verbs.ts";

function ssh(call: Invocation): void {
  const valued = "-p -i -o -l -L -R -D -J -F -E -b -c -m -S -W";
  const [, ...rest] = call.options(valued, true).operands;
  // Options may follow the host too.
  const command = call.with(rest).options(valued, true).operands.join(" ");
  call.unknown();
  call.script(command || (call.scope.stdin ?? ""), { ...call.elsewhere, ...(!command && { stdin: undefined }) });
}

const ON_A_HOST = /^[^/:]+:/;

function copy(call: Invocation): void {
  const options = call.options(
    call.name === "scp" ? "-P -i -o -J -F" : "-e -f --exclude --include --filter --rsh --exclude-from",
  );
  const sources = [...options.operands];
  const target = sources.pop() ?? "";
  const sideOf = (path: string) => (ON_A_HOST.test(path) ? call.with(call.args, call.elsewhere) : call);
  const pathOf = (path: string) => path.replace(ON_A_HOST, "") || ".";
  call.does("send", "unknown");
  if (isDryRun(call.args) || (call.name === "rsync" && options.has("-n"))) return;
  for (const source of sources) {
    sideOf(source).read(pathOf(source), true);
    if (options.has("--remove-source-files")) sideOf(source).delete(pathOf(source), true);
  }
  if (call.args.some((arg) => /^--del/.test(arg))) sideOf(target).delete(`${pathOf(target)}/**/*`, true);
  else sideOf(target).write(pathOf(target));
}

function ansible(call: Invocation): void {
  const options = call.options("-m -a -i -e -l -u --args --module-name");
  call.does(
    "change",
    call.name === "ansible-playbook" && !options.has("-C --check --syntax-check --list-tasks --list-hosts")
      ? "remote"
      : "unknown",
  );
  for (const text of options.values("-a --args")) {
    if (/state=(absent|stopped)/.test(text)) call.does("delete", "loss");
    else call.script(text, call.elsewhere);
  }
}

export const REMOTE: Programs = {
  "ssh autossh mosh": ssh,
  "sftp ftp lftp smbclient": (call) => {
    call.unknown();
    call.script([...call.options("-e -c").values("-e -c"), call.scope.stdin ?? ""].join("\n"), call.elsewhere);
  },
  sshpass: (call) => call.run(call.options("-p -f", true).operands),
  "scp rsync": copy,
  "pssh parallel-ssh pdsh clush": (call) => {
    call.unknown();
    call.script(call.options("-h -H -w -l -g -t -p", true).operands.join(" "), call.elsewhere);
  },
  "ansible ansible-playbook": ansible,
};
