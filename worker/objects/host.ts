import { DurableObject } from "cloudflare:workers";
import type { Env } from "../env.ts";
import { PROTOCOL } from "../storage/reach.ts";

/** The logic of one kind of Durable Object. Its public methods are what a worker may call. */
export abstract class StoredObject {
  protected readonly env: Env;

  constructor(
    protected readonly ctx: DurableObjectState,
    env: Env,
  ) {
    // Use this object's own jurisdiction: an alarm may run after the setting changes, and must reach the same peers.
    this.env = { ...env, MARGINGATE_JURISDICTION: ctx.id.jurisdiction };
  }

  abstract alarm(): Promise<void>;
}

type Methods = Record<string, (...args: unknown[]) => unknown>;

/** Builds a Durable Object class with a single RPC method, which refuses callers of any other protocol version. */
export function hosting(
  make: (ctx: DurableObjectState, env: Env) => StoredObject,
): new (
  ctx: DurableObjectState,
  env: Env,
) => DurableObject<Env> {
  return class extends DurableObject<Env> {
    readonly #object = make(this.ctx, this.env);

    call(protocol: number, method: string, args: unknown[]): unknown {
      if (protocol !== PROTOCOL)
        throw new Error(`it speaks protocol ${PROTOCOL}, and its caller ${protocol}: a deploy is under way`);
      const methods = this.#object as unknown as Methods;
      return (methods[method] as Methods[string]).apply(methods, args);
    }

    override alarm(): Promise<void> {
      return this.#object.alarm();
    }
  };
}
