import { isResolved, type Severity } from "../effects.ts";
import { ofReading } from "../files/severity.ts";
import type { Invocation, Printed, Programs } from "../invocation.ts";
import { intentOf } from "./verbs.ts";

const RUN_VALUED =
  `-e -v -p -w -u -m -h -l --env --env-file --volume --mount --publish --workdir --user --name --network --net --entrypoint
  --platform --memory --cpus --gpus --label --add-host --restart --pull --cap-add --shm-size --hostname --device --index`.replace(
    /\s+/g,
    " ",
  );

const READS = /^(ps|ls|list|images|logs|version|info|stats|top|port|history|df|search|diff|events)$/;

/** `run` and `exec`, whose command follows the image or the container. */
function runInside(call: Invocation, args: string[]): void {
  const options = call.with(args).options(RUN_VALUED, true);
  call.unknown();
  for (const volume of options.values("-v --volume")) {
    const [source = ""] = volume.split(":");
    if (/^[/.~]/.test(source))
      call.touch("read", source, (site, glob) => (glob === "/" ? "system" : ofReading(site, glob, true)));
  }
  call.run([...options.values("--entrypoint"), ...options.operands.slice(1)], call.elsewhere);
}

function severityOf(call: Invocation, noun: string, verb: string, args: string[]): Severity {
  const options = call.with(args).options("-t --filter --format");
  const isMany = !options.operands.every(isResolved);
  if (READS.test(verb)) return "none";
  if (options.has("--dry-run --help")) return "unknown";
  if (verb === "push") return "remote";
  if (verb === "down") return options.has("-v --volumes --rmi") ? "loss" : "unknown";
  if (verb === "prune") return /^(image|builder|buildx)$/.test(noun) && !options.has("-a --all") ? "unknown" : "loss";
  if (/^(stop|kill)$/.test(verb)) return isMany || options.has("-a --all") ? "system" : "unknown";
  if (/^(rm|rmi|remove)$/.test(verb) && /^(|container|image|compose|network)$/.test(noun)) {
    return isMany || options.has("-f --force -v --volumes -a --all") ? "loss" : "unknown";
  }
  return verb === "leave" || intentOf([verb]).verb === "destroy" ? "loss" : "unknown";
}

const NOUN =
  /^(compose|container|image|volume|network|system|builder|buildx|stack|service|secret|config|swarm|node|context|machine|pod|manifest)$/;

function docker(call: Invocation): Printed {
  const valued =
    "-H -c -f -p -l --log-level --ansi --progress --host --context --config --file --project-name --profile --env-file --project-directory";
  const words = call.options(valued, true).operands;
  const noun = call.name.endsWith("-compose") ? "compose" : NOUN.test(words[0] ?? "") ? (words.shift() as string) : "";
  const [verb = "", ...args] = call.with(words).options(valued, true).operands;
  if (verb === "run" || verb === "exec") return runInside(call, args);
  const severity = verb === "build" && args.includes("--push") ? "remote" : severityOf(call, noun, verb, args);
  call.does(
    severity === "none" ? "read" : severity === "loss" ? "delete" : severity === "remote" ? "send" : "change",
    severity,
  );
  if (verb === "cp")
    for (const path of args.slice(0, -1)) if (path[0] !== "-") call.read(path.replace(/^[\w-]+:/, ""), true);
}

export const CONTAINERS: Programs = { "docker podman nerdctl docker-compose podman-compose": docker };
