import { once } from "node:events";
import { type AddressInfo, createServer, isIPv6 } from "node:net";
import { messageOf } from "../../core/errors.ts";

export const portInUse = (port: number) =>
  new Error(`port ${port} is in use. Choose another with --port; 0 picks a free port.`);

export const joinAddress = (ip: string, port: number) => `${isIPv6(ip) ? `[${ip}]` : ip}:${port}`;

/** Resolves `host` to an IP address by listening on it. workerd gives hosts like "unix:x" and "*" special meanings. */
export async function bindableAddress(host: string, port: number): Promise<string> {
  // Node treats an empty host as every interface.
  if (host.trim() === "") throw new Error("--host is empty. Give an address, such as 127.0.0.1 or 0.0.0.0.");
  const server = createServer((socket) => socket.destroy()).listen({ host: host.replace(/^\[(.+)\]$/, "$1"), port });
  await once(server, "listening").catch((error) => {
    if (error.code === "EADDRINUSE") throw portInUse(port);
    throw new Error(`cannot listen on the host ${JSON.stringify(host)}, port ${port}: ${messageOf(error)}`);
  });
  const { address } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return address;
}
