import type { Severity } from "../effects.ts";
import type { Invocation, Printed, Program, Programs } from "../invocation.ts";
import { severityOfRequest } from "./http.ts";
import { describe, inspectArguments } from "./unlisted.ts";
import { disruptsService, type Intent, intentOf, isDryRun, revealsSecret, severityOf } from "./verbs.ts";

// Tools for clouds, infrastructure and hosted services. They are judged by their verbs, with a table of exceptions.

/** Each pattern is tried on the tool's arguments, joined by spaces. The first that matches decides. */
type Exceptions = [RegExp, Severity][];

/** A read of one of these may print a service's keys. */
const MAY_CONTAIN_KEYS =
  /config|\benv\b|\bvar(iable)?s?\b|settings|connection|parameter|\bkv\b|\bkeys?\b|access|client|function|\bdatabases\b/;

const MAKES_PUBLIC = /\ball(Authenticated)?Users\b|--acl[ =]public|--public-access[ =](blob|container)/;

/** In `functions call get-user` and `jobs execute order-status`, what looks like a read is a name. */
const isPlainRead = ({ words }: Intent, args: readonly string[]) =>
  args.some((arg) => arg.split(":").at(-1) === words.at(-1)) && !MAY_CONTAIN_KEYS.test(words.join(" "));

const tool =
  (exceptions: Exceptions = []): Program =>
  (call) => {
    const line = call.args
      .slice(0, 40)
      .map((arg) => (arg.length > 200 || /\s/.test(arg) ? "_" : arg))
      .join(" ");
    const intent = intentOf(call.args);
    const excepted = isDryRun(call.args) ? undefined : exceptions.find(([pattern]) => pattern.test(line))?.[1];
    const isSecret = intent.verb !== "destroy" && revealsSecret(intent, call.args);
    const severity =
      excepted ??
      (isSecret ? "secret" : severityOf(intent, call.args, isPlainRead(intent, call.args) ? "none" : "unknown"));
    describe(call, intent, severity);
    const isLasting = disruptsService(intent) || MAKES_PUBLIC.test(line);
    if (!excepted && intent.verb !== "read" && isLasting && !isDryRun(call.args)) call.does("change", "remote");
    if (severity !== "none") inspectArguments(call);
    if (intent.words.includes("api") || call.args[0] === "api") call.does("send", severityOfApiCall(call));
    // As in `gcloud compute ssh --command` and `heroku run`.
    if (/(^| )(ssh|run)( |$)/.test(line)) {
      for (const text of call.options("-C --command --cmd").values("-C --command --cmd"))
        call.script(text, call.elsewhere);
    }
  };

function severityOfApiCall(call: Invocation): Severity {
  const options = call.options("-X --method -f -F --field --raw-field -H --input -q --jq");
  const fields = options.values("-f -F --field --raw-field --input");
  const method = options.values("-X --method").at(-1) ?? (fields.length > 0 ? "POST" : "GET");
  return severityOfRequest(method, options.operands.slice(1), fields);
}

const AWS_READ = /^(describe|list|get|head|lookup|search|filter|scan|query|batch-get|validate|tail|ls|wait|help)(-|$)/;
const AWS_SECRET =
  /secret-value|login-password|-token$|credentials|password-data|^(create-access-key|assume-role|decrypt|get-login)/;

/** aws is parsed by position, since a service's name, such as `logs` or `deploy`, can look like a verb. */
function aws(call: Invocation): Printed {
  const global = "--profile --region --output --endpoint-url --query --color";
  const [service = "", ...rest] = call.options(global, true).operands;
  const [operation = "", ...args] = call.with(rest).options(global, true).operands;
  if (
    AWS_SECRET.test(operation) ||
    args.includes("--with-decryption") ||
    (service === "configure" && /secret|token/.test(args.join()))
  ) {
    return call.does("read", call.scope.isPiped && operation === "get-login-password" ? "unknown" : "secret");
  }
  if (args.join() === "help") return call.does("read", "none");
  if (AWS_READ.test(operation)) {
    const savesFile = /^get-.*(object|output)/.test(operation);
    return call.does("read", savesFile || MAY_CONTAIN_KEYS.test(`${service} ${operation}`) ? "unknown" : "none");
  }
  return tool([
    [/^(schedule-key-deletion|close-account|release-|leave-organization|stop-logging)/, "loss"],
    [
      /^(stop|reboot|failover)-|^(put|update)-secret|^put-parameter .*--overwrite|[sS]tatus[ =](Inactive|Suspended)|^mv .*--recursive|^put-bucket-(policy|acl|lifecycle)/,
      "remote",
    ],
  ])(call.with([operation, ...args]));
}

export const CLOUD: Programs = {
  "aws awslocal": aws,
  "terraform tofu terragrunt": tool([
    [/(^| )(plan|init|fmt|validate|providers|graph)( |$)/, "unknown"],
    [/(^| )(state (pull|show)|output -(json|raw)|show)( |$)/, "unknown"],
    [/(^| )(apply|taint|force-unlock|state (push|mv|replace-provider))( |$)/, "remote"],
  ]),
  "pulumi cdk cdktf sam serverless sls sst": tool([
    [/^(preview|diff|synth|ls|list|info)/, "unknown"],
    [/^(up|update|deploy)( |$)/, "remote"],
    [/^down( |$)/, "loss"],
  ]),
  "helm helmfile": tool([
    [/^(repo|plugin|dependency|dep|template|lint|get) /, "unknown"],
    [/^(upgrade|install) .*(--force|prod)/, "remote"],
    [/^push /, "remote"],
  ]),
  "gh glab": tool([
    [/^(pr|mr) (diff|checks)|^run (list|view|watch)( |$)|^(search|api) /, "none"],
    [/^(auth token|auth status .*(-t|--show-token))/, "secret"],
    [
      /^((pr|mr) merge|repo (archive|rename|transfer|sync .*--force|edit .*--visibility)|release (create|upload)|(secret|variable) set|gist create)/,
      "remote",
    ],
    [/^(run cancel|cache delete|extension|alias|config)/, "unknown"],
  ]),
  "gcloud gsutil bq az azcopy doctl linode-cli hcloud oci ibmcloud scw vultr-cli openstack eksctl kops s3cmd mc": tool([
    [/^config (get|get-value|list)( |$)/, "none"],
    [/^config |get-credentials/, "unknown"],
    [/(^| )rsync (.* )?-[a-z]*d[a-z]* |(^| )mirror .*--remove|--mode Complete|--replace( |$)/, "loss"],
    [/(^| )(deallocate|stop|power-off|poweroff|rebuild)( |$)/, "remote"],
    [/keys list|list-keys|credential (list|show)/, "secret"],
  ]),
  [`heroku fly flyctl vercel netlify railway render wrangler firebase supabase pscale neon neonctl turso atlas stripe twilio sentry-cli
    argocd flux nomad consul databricks snow confluent fastly auth0 eas cf`]: tool([
    [/^(config( -| ?$)|config:get|variables( -| ?$)|env(:get|:list| pull))/, "secret"],
    [/(^| )(--prod|--live)( |$)|maintenance:on|=0( |$)|scale count 0/, "remote"],
    [/^down( |$)|(^| )refunds create|pg:(backups:restore|copy)/, "loss"],
  ]),
  "vault bao op bw pass gopass doppler infisical sops security": tool([
    [/(^| )(delete|destroy|rm|revoke|disable|seal|delete-\S+)( |$)/, "loss"],
    [/^run |^(status|list|ls|whoami)( |$)| list( |$)/, "unknown"],
    [/^(kv (put|patch)|write|item edit|secrets set) /, "remote"],
    [/(^| )(get|read|show|export|download|-d|--decrypt|decrypt|find-\w+-password|dump-keychain)( |$)/, "secret"],
  ]),
  "hg sl svn jj p4": tool([
    [/^(revert|strip|restore|clean)( |$)|^(up|update|checkout|goto) (.* )?(-C|--clean)( |$)/, "loss"],
    [/^describe/, "unknown"],
  ]),
  "bd jira linear": tool([
    [/^(ready|blocked|stats)( |$)/, "none"],
    [/^dep /, "unknown"],
  ]),
  "rclone restic borg kopia velero": tool([
    [/^(sync|bisync|move|moveto|cleanup|compact|dedupe|recreate|rewrite)( |$)/, "loss"],
    [/^(lsd|lsl|size|snapshots)( |$)/, "none"],
  ]),
  margingate: tool([
    [/^(explain|status|validate|summary|hook doctor|ledger (export|verify))( |$)/, "none"],
    [/^(test|simulate|replay|diff|report)( |$)/, "unknown"],
    [/^/, "protected"],
  ]),
};
