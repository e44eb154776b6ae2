import type { Severity } from "../effects.ts";
import type { Invocation, Printed, Program, Programs } from "../invocation.ts";
import { severityOfRequest } from "./http.ts";
import { describe, inspectArguments } from "./unlisted.ts";
import { intentOf, isDryRun, revealsSecret, severityOf } from "./verbs.ts";

// Tools for clouds, infrastructure and hosted services. Their verbs say most of what they do, and a table has the rest.

/** Each pattern is tried on the tool's arguments, joined by spaces. The first that matches decides. */
type Exceptions = [RegExp, Severity][];

/** A read that prints a service's settings, among which are its keys. */
const PRINTS_SETTINGS =
  /(^| )(config|env|variables|vars|appsettings|connection-string|parameters?)(:get|:pull| get| pull| list| show| ls|$| -)/;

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
      (isSecret ? "secret" : severityOf(intent, call.args, PRINTS_SETTINGS.test(line) ? "unknown" : "none"));
    describe(call, intent, severity);
    if (severity !== "none") inspectArguments(call);
    if (intent.words.includes("api")) call.does("send", severityOfApiCall(call));
    // As in `gcloud compute ssh --command` and `heroku run`.
    if (/(^| )(ssh|run)( |$)/.test(line)) {
      for (const text of call.options("-C --command").values("-C --command")) call.script(text, call.elsewhere);
    }
  };

function severityOfApiCall(call: Invocation): Severity {
  const options = call.options("-X --method -f -F --field --raw-field -H --input -q --jq");
  const fields = options.values("-f -F --field --raw-field --input");
  const [method = fields.length > 0 ? "POST" : "GET"] = options.values("-X --method");
  return severityOfRequest(method, options.operands.slice(1), fields);
}

const AWS_READ = /^(describe|list|get|head|lookup|search|filter|scan|query|batch-get|validate|tail|ls|wait|help)(-|$)/;
const AWS_SECRET =
  /secret-value|login-password|-token$|credentials|password-data|^(create-access-key|assume-role|decrypt|get-login)/;

/** Its operation is always its second word, and a service may be called `logs` or `deploy`. */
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
  if (AWS_READ.test(operation))
    return call.does("read", /^get-(object|function|parameter)/.test(operation) ? "unknown" : "none");
  return tool([
    [/^(schedule-key-deletion|close-account|release-address|leave-organization|stop-logging)/, "loss"],
    [/^(stop|reboot)-|^mv .*--recursive|--acl public|^put-bucket-(policy|acl|lifecycle)/, "remote"],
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
    [/^(preview|diff|synth)/, "unknown"],
    [/^(up|update|deploy)( |$)/, "remote"],
    [/^down( |$)/, "loss"],
  ]),
  "helm helmfile": tool([
    [/^(repo|plugin|dependency|dep|template|lint|get) /, "unknown"],
    [/^(upgrade|install) .*(--force|prod)/, "remote"],
    [/^push /, "remote"],
  ]),
  "gh glab": tool([
    [/^(pr|mr) (diff|checks)|^run watch|^search /, "none"],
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
    [/(^| )(get|read|show|export|download|-d|--decrypt|decrypt|find-\w+-password|dump-keychain)( |$)/, "secret"],
  ]),
  "bd jira linear": tool([
    [/^(ready|blocked|stats)( |$)/, "none"],
    [/^dep /, "unknown"],
  ]),
  "rclone restic borg kopia velero": tool([
    [/^(sync|move|cleanup|compact|dedupe)( |$)/, "loss"],
    [/^(lsd|lsl|size|snapshots)( |$)/, "none"],
  ]),
  margingate: tool([
    [/^(explain|status|validate|summary|hook doctor|ledger (export|verify))( |$)/, "none"],
    [/^(test|simulate|replay|diff|report)( |$)/, "unknown"],
    [/^/, "protected"],
  ]),
};
