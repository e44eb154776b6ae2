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
  /** In PEM, to trust beside the system's. */
  certificates: string[];
  /** An IP address and a port. */
  address: string;
  /** How long workerd goes on serving after a SIGTERM that is not followed by another. */
  shutdownDelayMs: number;
}

/** A Cap'n Proto string in which nothing can be taken for syntax. */
function text(value: string): string {
  const escaped = (character: string) => Buffer.from(character).toString("hex").replace(/../g, "\\x$&");
  return `"${value.replace(/[^\w ./:+=-]/gu, escaped)}"`;
}

const list = (items: string[]) => `[${items.join(", ")}]`;

/**
 * workerd's config, and the whole environment to run it in. Text goes by that environment, so that no secret is
 * written to disk, and under names of our own, so that no variable steers workerd itself.
 */
export function workerdConfig(options: WorkerdOptions): { config: string; env: Record<string, string> } {
  const env: Record<string, string> = { TZ: "UTC" };
  const variables = Object.entries({ ...options.variables, [HOST_BINDING]: options.hostSettings });
  const bindings = variables.map(([name, value], index) => {
    // Only wrangler.toml gives anything but text, and it holds no secrets.
    if (typeof value !== "string") return `(name = ${text(name)}, json = ${text(JSON.stringify(value))})`;
    env[`BINDING_${index}`] = value;
    return `(name = ${text(name)}, fromEnvironment = "BINDING_${index}")`;
  });
  const objects = Object.entries(DURABLE_OBJECTS);
  const objectBindings = objects.map(([name, type]) => `(name = "${name}", durableObjectNamespace = "${type}")`);
  // Objects' ids and folders follow from these keys, which are Miniflare's.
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
