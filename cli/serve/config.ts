import { HOST_BINDING, type HostSettings } from "../../core/host-settings.ts";
import { DURABLE_OBJECTS, WORKER_NAME } from "../local-worker.ts";

export interface WorkerdOptions {
  /** Files beside the config, the worker first. */
  modules: string[];
  compatibilityDate: string;
  compatibilityFlags: string[];
  variables: Record<string, unknown>;
  hostSettings: HostSettings;
  objectsDir: string;
  /** PEM certificates to trust in addition to the system's. */
  certificates: string[];
  /** An IP address and a port. */
  address: string;
  /** How long workerd goes on serving after a SIGTERM that is not followed by another. */
  shutdownDelayMs: number;
}

/** A Cap'n Proto string literal, with every character that could be syntax escaped. */
function text(value: string): string {
  const escaped = (character: string) => Buffer.from(character).toString("hex").replace(/../g, "\\x$&");
  return `"${value.replace(/[^\w ./:+=-]/gu, escaped)}"`;
}

const list = (items: string[]) => `[${items.join(", ")}]`;

/**
 * workerd's config, and the whole environment to run it in. String variables are passed in the environment, so that no
 * secret is written to disk. They are renamed to BINDING_N, so that none can change workerd's own behaviour.
 */
export function workerdConfig(options: WorkerdOptions): { config: string; env: Record<string, string> } {
  const env: Record<string, string> = { TZ: "UTC" };
  const variables = Object.entries({ ...options.variables, [HOST_BINDING]: options.hostSettings });
  const bindings = variables.map(([name, value], index) => {
    // Values that are not strings may be written to disk: wrangler.toml supplies them, and it contains no secrets.
    if (typeof value !== "string") return `(name = ${text(name)}, json = ${text(JSON.stringify(value))})`;
    env[`BINDING_${index}`] = value;
    return `(name = ${text(name)}, fromEnvironment = "BINDING_${index}")`;
  });
  const objects = Object.entries(DURABLE_OBJECTS);
  const objectBindings = objects.map(([name, type]) => `(name = "${name}", durableObjectNamespace = "${type}")`);
  // These keys determine the objects' ids and folders. They match Miniflare's, so `dev` and `serve` can share state.
  const namespaces = objects.map(
    ([, type]) => `(className = "${type}", uniqueKey = "${WORKER_NAME}-${type}", enableSql = true)`,
  );
  const modules = options.modules.map(
    (file) => `(name = ${text(file)}, ${file.endsWith(".wasm") ? "wasm" : "esModule"} = embed ${text(file)})`,
  );
  const config = `using Workerd = import "/workerd/workerd.capnp";
const config :Workerd.Config = (
  services = [
    (name = "worker", worker = (
      modules = ${list(modules)},
      compatibilityDate = ${text(options.compatibilityDate)},
      compatibilityFlags = ${list(options.compatibilityFlags.map(text))},
      bindings = ${list([...objectBindings, ...bindings])},
      durableObjectNamespaces = ${list(namespaces)},
      durableObjectStorage = (localDisk = "state"))),
    (name = "state", disk = (path = ${text(options.objectsDir)}, writable = true)),
    (name = "internet", network = (
      allow = ["public", "private"],
      tlsOptions = (trustBrowserCas = true, trustedCertificates = ${list(options.certificates.map(text))}))),
  ],
  sockets = [(name = "http", address = ${text(options.address)}, http = (), service = "worker")],
  shutdownDelayMs = ${options.shutdownDelayMs},
);
`;
  return { config, env };
}
