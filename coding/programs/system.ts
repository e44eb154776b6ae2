import type { Invocation, Program, Programs } from "../invocation.ts";
import { isDryRun } from "./verbs.ts";

/** Both patterns are tested against the joined arguments. A command that matches neither is unknown. */
const tool =
  (harms: RegExp, reads?: RegExp): Program =>
  (call) => {
    const line = call.args.slice(0, 40).join(" ").slice(0, 1000);
    if (reads?.test(line)) call.does("read", "none");
    else call.does("change", harms.test(line) && !isDryRun(call.args) ? "system" : "unknown");
  };

const ALWAYS = /^/;

function kill(call: Invocation): void {
  const targets = call.args.filter((arg, at) => at > 0 || !/^-\w+$/.test(arg));
  call.does("change", targets.some((target) => /^-?1$|^0$/.test(target)) ? "system" : "unknown");
}

export const SYSTEM: Programs = {
  "mkfs mke2fs mkswap wipefs blkdiscard lvremove vgremove pvremove lvreduce newfs": (call) =>
    call.does("delete", "loss"),
  "fdisk sfdisk gdisk sgdisk parted": tool(ALWAYS, /^(-l|--list)( \S+)?$|^\S+ print$/),
  "diskutil zfs zpool btrfs mdadm cryptsetup dmsetup nvme hdparm": tool(
    /erase|sanitize|destroy|delete|remove|rollback|format|zero|partition|--stop|--create/i,
    /^(list|status|info)( \S+)?$/,
  ),
  "shutdown reboot halt poweroff telinit killall5 userdel deluser groupdel passwd chpasswd usermod visudo swapoff umount rmmod setenforce csrutil":
    tool(ALWAYS),
  init: tool(/^[016]$/),
  "systemctl service launchctl supervisorctl": tool(
    /(^| )(stop|disable|mask|kill|isolate|reboot|poweroff|halt|unload|bootout|remove)( |$)/,
    /^(--\S+ )?(status|is-\w+|list[\w-]*|show|cat)( |$)|^\S+ status$/,
  ),
  journalctl: tool(/--(vacuum|rotate)/, /^(?!.*--(vacuum|rotate|flush|setup))/),
  "iptables ip6tables nft ufw firewall-cmd pfctl": tool(
    /(^| )(-[FXPDAI]|--flush|flush|delete|disable|reset|deny|default|--panic-on)( |$)/,
    /^(status|-L|-S|list)( -?[a-z]+)*$/,
  ),
  "ip ifconfig route": tool(/(^| )(del|delete|flush|down)( |$)/, /^(-\w+ )?(a|addr|r|route|link)?( show.*)?$/),
  "postsuper efibootmgr": tool(/-[dB]/),
  "nginx apachectl haproxy caddy": tool(/(^| )(stop|quit|-sf|-st)( |$)/),
  sysctl: tool(/=/),
  crontab: tool(ALWAYS, /^(-u \S+ )?-l$/),
  history: tool(/-c/),
  kill,
  "pkill killall": tool(/(^| )-[uU] |(^| )(\.\*?|sshd|systemd|postgres|mysqld|dockerd|claude|codex)$/),
  "apt apt-get aptitude yum dnf zypper apk brew snap port dpkg rpm pacman": tool(
    /(^| )(remove|purge|autoremove|uninstall|erase|del|dist-upgrade|full-upgrade|--purge|--remove|-[rPe]|-R\w*)( |$)/,
    /^(list|search|show|info|policy|-l|-L|-s|-qa?|--prefix)( |$)/,
  ),
  gpg: (call) => {
    const line = call.args.join(" ");
    call.does(
      "run",
      /--export-secret|--decrypt|(^| )-d /.test(line) ? "secret" : /--delete/.test(line) ? "loss" : "unknown",
    );
  },
  "ssh-keygen": (call) => {
    const options = call.options("-f -t -b -C -N");
    call.unknown();
    if (!options.has("-l -y -R -F")) call.write(options.values("-f")[0] ?? "~/.ssh/id_rsa");
  },
  "ssh-add": tool(/-D/, /^-[lL]$/),
};
