import { isResolved, moreSevere, type Severity } from "../effects.ts";
import type { Invocation, Programs } from "../invocation.ts";
import { isDestructiveQuery } from "./queries.ts";
import { destroys, PRODUCTION, requestsDeletion } from "./verbs.ts";

/** Where a cloud's machines get their credentials. */
const METADATA_SERVICE = /169\.254\.(169\.254|170\.2)|metadata\.google\.internal/;

/** The last two names in a URL's path, which are where an API puts its verb. */
const endOf = (url: string) =>
  url
    .replace(/^\w+:\/\/[^/]*/, "")
    .replace(/[?#][\s\S]*/, "")
    .split("/")
    .slice(-2);

export function severityOfRequest(method: string, urls: readonly string[], bodies: readonly string[] = []): Severity {
  if (urls.some((url) => METADATA_SERVICE.test(url))) return "secret";
  // The body of a search only says what to look for, so destructive words in it are ignored.
  const isSearch = urls.length > 0 && urls.every((url) => /^_(search|count)$/.test(endOf(url).at(-1) ?? ""));
  const fields = [...urls.flatMap((url) => url.split(/[?&]/).slice(1)), ...(isSearch ? [] : bodies)];
  const namesALoss =
    urls.some((url) => endOf(url).some(destroys)) ||
    fields.some(
      (field) => requestsDeletion(field) || isDestructiveQuery(field.replace(/^\w+=/, "").replace(/%20|\+/g, " ")),
    );
  // A GET is not stopped for a destructive word, since the URL of a page about deleting contains one too.
  if (/^(GET|HEAD|OPTIONS)$/i.test(method)) return namesALoss || !urls.every(isResolved) ? "unknown" : "none";
  if (!isResolved(method) || /^(DELETE|PURGE)$/i.test(method) || namesALoss) return "loss";
  return urls.some(
    (url) => PRODUCTION.test(url) || /\/(refunds|charges|transfers|payouts)\b|[/.]archive$|\/_close$/.test(url),
  )
    ? "remote"
    : "unknown";
}

function request(call: Invocation, method: string, urls: string[], bodies: string[], isPlain: boolean): void {
  const sent = bodies.map((body) => (body === "@-" ? (call.scope.stdin ?? body) : body));
  const isWeb = urls.every((url) => /^https?:/.test(url) || !url.includes("://"));
  const severity = moreSevere(severityOfRequest(method, urls, sent), isPlain && isWeb ? "none" : "unknown");
  call.does(severity === "loss" ? "delete" : /^(GET|HEAD)$/i.test(method) ? "read" : "send", severity);
  for (const url of urls) if (url.startsWith("file://")) call.read(url.slice(7));
  for (const body of bodies) {
    const file = /^(?:[\w-]*=)?[@<]([^;]+)/.exec(body)?.[1];
    if (file && file !== "-") call.read(file);
    if (file === "-" && call.scope.stdin === "\0environment") call.does("send", "secret");
  }
}

const CURL_BODY = "-d -F --data --data-raw --data-binary --data-urlencode --json --form";
const CURL_PLAIN =
  "-s -S -L -f -i -I -v -k -m -o -w -H -A -X --silent --show-error --location --fail --include --head --verbose --max-time --connect-timeout --retry --compressed --output --write-out --header --request";

function curl(call: Invocation): void {
  const options = call.options(
    `${CURL_BODY} -X -H -o -u -T -A -b -c -e -m -w -x -K -D --request --header --output --user --upload-file --url --max-time --connect-timeout --retry --write-out`,
  );
  const uploads = options.values("-T --upload-file").map((path) => `@${path}`);
  const bodies = [...options.values(CURL_BODY), ...uploads];
  const overridden = options
    .values("-H --header")
    .flatMap((header) => /^x-http-method[\w-]*: *(\w+)/i.exec(header)?.[1] ?? []);
  const method =
    [...options.values("-X --request"), ...overridden].at(-1) ??
    (bodies.length > 0 && !options.has("-G") ? "POST" : "GET");
  request(call, method, [...options.operands, ...options.values("--url")], bodies, options.hasOnly(CURL_PLAIN));
  for (const header of options.values("-H --header")) if (header[0] === "@") call.read(header.slice(1));
  for (const path of options.values("-o --output -D -c")) if (path !== "-") call.write(path);
}

function wget(call: Invocation): void {
  const options = call.options("-O -P -o --method --post-data --post-file --body-data --header --output-document");
  const bodies = [
    ...options.values("--post-data --body-data"),
    ...options.values("--post-file --body-file").map((path) => `@${path}`),
  ];
  request(call, options.values("--method")[0] ?? (bodies.length > 0 ? "POST" : "GET"), options.operands, bodies, false);
  for (const path of options.values("-O -P -o --output-document")) if (path !== "-") call.write(path);
}

function httpie(call: Invocation): void {
  const { operands } = call.options("-a -A -o --auth");
  const method = /^(get|head|post|put|patch|delete)$/i.test(operands[0] ?? "") ? operands.shift() : undefined;
  const bodies = operands.slice(1).map((item) => item.replace(/^\w*@/, "@"));
  request(call, method ?? (bodies.length > 0 ? "POST" : "GET"), operands.slice(0, 1), bodies, false);
}

export const HTTP: Programs = { curl, wget, "http https xh": httpie };
