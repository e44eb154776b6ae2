import type { Deployment } from "../core/artefact/deployment.ts";
import { confined, type Principal } from "./http/principal.ts";
import { Problem } from "./http/problem.ts";
import { ServedGate } from "./served-gate.ts";

/** The deployed gates. */
export class Fleet {
  private readonly gates: Map<string, ServedGate>;

  constructor({ gates, trustedKeys }: Deployment) {
    this.gates = new Map(Object.entries(gates).map(([name, gate]) => [name, new ServedGate(name, gate, trustedKeys)]));
  }

  has(name: string): boolean {
    return this.gates.has(name);
  }

  /** Undefined if there is no such gate, or the key may not use it. */
  find(principal: Principal, name: string | undefined): ServedGate | undefined {
    return name !== undefined && (principal.gates?.includes(name) ?? true) ? this.gates.get(name) : undefined;
  }

  get(principal: Principal, name: string): ServedGate {
    if (principal.gates && !principal.gates.includes(name)) throw confined(principal, "gate");
    const served = this.gates.get(name);
    if (!served)
      throw new Problem(
        "UnknownGate",
        `no gate is called "${name.slice(0, 256)}". GET /me lists the gates that you may use`,
        "gate",
      );
    return served;
  }

  all(principal: Principal): ServedGate[] {
    return [...this.gates.keys()].sort().flatMap((name) => this.find(principal, name) ?? []);
  }
}
