import type { Invocation, Printed, Programs } from "../invocation.ts";

/** An archive's contents are unknown, so only the destination folder is recorded. */
function unpack(call: Invocation, folder = "."): void {
  call.unknown();
  call.write(folder, "append");
}

function tar(call: Invocation): Printed {
  // The first word may be options with no dash.
  const options = call
    .with(call.args.map((arg, at) => (at === 0 && arg[0] !== "-" ? `-${arg}` : arg)))
    .options("-f -C -T -X -I --file --directory --exclude");
  const [folder] = options.values("-C --directory");
  const inside = call.with(call.args, call.inFolder(folder));
  if (!options.hasOnly("-c -t -x -z -j -J -v -f -C -p --file --directory --exclude --list --create --gzip"))
    call.unknown();
  if (options.has("-x --extract")) return unpack(call, folder);
  if (options.has("-t --list")) return call.does("read", "none");
  for (const path of options.values("-f --file")) if (path !== "-") call.write(path);
  for (const path of options.operands) {
    if (options.has("--remove-files")) inside.delete(path, true);
    else inside.read(path, true);
  }
}

export const ARCHIVES: Programs = {
  "tar bsdtar": tar,
  unzip: (call) => {
    const options = call.options("-d");
    return options.has("-l -t -Z") ? call.does("read", "none") : unpack(call, options.values("-d")[0]);
  },
  zip: (call) => {
    // The arguments after -x name files to exclude.
    const end = call.args.indexOf("-x");
    const options = call.with(end < 0 ? call.args : call.args.slice(0, end)).options("-i -P");
    call.unknown();
    for (const path of options.operands.slice(1)) {
      if (options.has("-m --move")) call.delete(path, true);
      else call.read(path, true);
    }
  },
  "gzip gunzip bzip2 bunzip2 xz unxz zstd": (call) => {
    const options = call.options("-o");
    for (const path of options.values("-o")) call.write(path);
    for (const path of options.operands) {
      if (options.has("-c -l -t --stdout")) call.read(path);
      else call.move(path);
    }
  },
};
