import type { Severity } from "../effects.ts";
import type { Invocation, Programs } from "../invocation.ts";
import type { Options } from "../options.ts";
import { isDryRun, PRODUCTION } from "./verbs.ts";

const VALUED =
  "-n -o -l -c -f -k -p -s --namespace --context --kube-context --kubeconfig --output --selector --container --filename --replicas --cluster --user --as";

const READS = /^(get|describe|logs|top|version|explain|api-resources|api-versions|cluster-info|events|diff|wait)$/;
const READS_OF = /^(config (view|current-context|get-\w+)|rollout (status|history)|auth (can-i|whoami))$/;

function severityOf(options: Options, args: readonly string[]): Severity {
  const [verb = "", object = ""] = options.operands;
  const printsValues =
    options.values("-o --output").some((format) => !/^(name|wide)$/.test(format)) || options.has("--template");
  if (verb === "get" && /(^|,)secrets?($|[,/.])/i.test(options.operands.join()) && printsValues) return "secret";
  if ((verb === "config" && options.has("--raw --flatten")) || `${verb} ${object}` === "create token") return "secret";
  if (READS.test(verb) || READS_OF.test(`${verb} ${object}`))
    return options.has("--raw --output-directory") ? "unknown" : "none";
  if (isDryRun(args)) return "unknown";
  if (
    verb === "delete" ||
    /^delete-/.test(object) ||
    (/^(apply|replace)$/.test(verb) && options.has("--force --prune"))
  )
    return "loss";
  if (/^(drain|cordon|taint)$/.test(verb) || options.values("--replicas").includes("0")) return "remote";
  return verb !== "port-forward" && verb !== "config" && args.some((arg) => PRODUCTION.test(arg))
    ? "remote"
    : "unknown";
}

function kubectl(call: Invocation): void {
  const end = call.args.indexOf("--");
  const own = end < 0 ? call.args : call.args.slice(0, end);
  const options = call.with(own).options(VALUED);
  const [verb = "", , ...rest] = options.operands;
  if (/^(exec|run|debug|rsh)$/.test(verb)) {
    call.unknown();
    call.run(end < 0 ? rest : call.args.slice(end + 1), call.elsewhere);
    return;
  }
  const severity = severityOf(options, own);
  call.does(
    severity === "none" || severity === "secret" ? "read" : severity === "loss" ? "delete" : "change",
    severity,
  );
}

export const KUBERNETES: Programs = { "kubectl oc k": kubectl };
