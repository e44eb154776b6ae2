import { useState } from "preact/hooks";
import type { GateDetail, ShardStatus } from "../../../core/api/replies.ts";
import { amount } from "../../../core/calibrate/promises.ts";
import { count, figure, percent } from "../../shared/format.ts";
import { Facts } from "../../shared/layout.tsx";
import { Text } from "../../shared/text.tsx";
import { linkTo } from "../address.ts";
import { Select } from "../parts/form.tsx";
import { describeLimits } from "../parts/limits.ts";
import { Loaded } from "../parts/states.tsx";
import { Time } from "../parts/time.tsx";
import { LIVE_MS, useRemote } from "../remote.ts";
import { route } from "../session.ts";
import { Budgets } from "./budgets.tsx";
import { Doers } from "./doers.tsx";
import { Enforcement, NewDoerMode } from "./enforcement.tsx";
import { Events, historyOf } from "./events.tsx";
import { Harm } from "./harm.tsx";
import { Status } from "./status.tsx";
import { Traffic } from "./traffic.tsx";
import { GateWarnings } from "./warnings.tsx";

const PERIODS = [
  ["15", "Last 15 minutes"],
  ["60", "Last hour"],
  ["1440", "Last day"],
  ["10080", "Last week"],
] as const;

function guaranteeOf({
  guarantee,
  confidence,
  alpha,
  ofCertified,
  ofUnsafe,
  cost,
}: NonNullable<GateDetail["risk"]>): string {
  const confident = `${percent(confidence)} confidence`;
  if (guarantee !== "expectation" || (alpha === 1 && !cost && !ofUnsafe)) return confident;
  return ofCertified ? `in expectation; of the certified, ${confident}` : "in expectation";
}

function Calibration({ gate: { risk, artefact, attempts, fingerprint, shards } }: { gate: GateDetail }) {
  const total = (of: (shard: ShardStatus) => number) => shards.reduce((sum, shard) => sum + of(shard), 0);
  const short = (hash: string) => <code title={hash}>{hash.slice(0, 12)}</code>;
  return (
    <Facts
      of={{
        "Unsafe passes": risk && describeLimits(risk),
        "Largest stake": risk?.cost && amount(risk.cost.max, risk.cost.unit),
        Guarantee: risk && guaranteeOf(risk),
        Covers: risk && (risk.mode === "policy" ? "each doer's first certified choice" : "any certified choice"),
        Calibrated: risk && (artefact ? <Time at={artefact.createdAt} /> : "never"),
        Bound: !risk && "none: what no rule stops, passes",
        Attempts: attempts !== null && `${count(attempts)} at an action in each task`,
        Expires: artefact && (artefact.expiresAt ? <Time at={artefact.expiresAt} /> : "never"),
        Artefact: artefact && short(artefact.id),
        "Signed by": artefact && short(artefact.keyId),
        Fingerprint: short(fingerprint),
        "Ledger entries": count(total(({ head, pruned }) => head.seq - pruned.seq)),
        "Ledger size": `${figure(total(({ bytes }) => bytes) / 1e6)} MB`,
      }}
    />
  );
}

function ShardWarnings({ gate, shard: { shard, breaks, prunedBySizeAt } }: { gate: string; shard: ShardStatus }) {
  return (
    <>
      {breaks.length > 0 && (
        <p class="notice bad">
          <strong>The ledger's shard {shard} has lost entries that it once reported.</strong> Check it with{" "}
          <code>npx margingate ledger verify {gate}</code>.
        </p>
      )}
      {prunedBySizeAt && (
        <p class="notice warn">
          The ledger's shard {shard} is at its size limit, and last dropped entries early at{" "}
          <Time at={prunedBySizeAt} />.
        </p>
      )}
    </>
  );
}

export function GatePage({ name }: { name: string }) {
  const [minutes, setMinutes] = useState("60");
  const remote = useRemote<GateDetail>(route`/admin/gates/${name}?minutes=${minutes}`, LIVE_MS);
  return (
    <>
      <div class="row heading">
        <Text as="h1">{name}</Text>
        {remote.data && <Status of={remote.data} />}
        {remote.data?.kind !== "rule" && <a href={linkTo("drift", { gate: name })}>Drift</a>}
        <a href={linkTo("decisions", { gate: name })}>Decisions</a>
        <div class="push">
          <Select label="Period" value={minutes} options={PERIODS} onPick={setMinutes} />
        </div>
      </div>
      <Loaded remote={remote}>
        {(gate) => (
          <>
            <GateWarnings gate={gate} />
            {gate.shards.map((shard) => (
              <ShardWarnings key={shard.shard} gate={name} shard={shard} />
            ))}
            <Traffic traffic={gate.traffic} />
            <section class="card">
              <div class="row">
                <h2>Doers</h2>
                <div class="row push">
                  <NewDoerMode gate={gate} />
                  <Enforcement gate={gate} />
                </div>
              </div>
              <Doers gate={gate} />
            </section>
            {gate.budgets.length > 0 && (
              <section class="card">
                <h2>Budgets</h2>
                <Budgets gate={gate} />
              </section>
            )}
            {gate.risk && <Harm gate={gate} />}
            <div class="columns">
              <section class="card">
                <h2>{gate.risk ? "Calibration" : "Rules alone"}</h2>
                <Calibration gate={gate} />
              </section>
              <Events events={historyOf(gate)} budgets={gate.budgets} />
            </div>
          </>
        )}
      </Loaded>
    </>
  );
}
