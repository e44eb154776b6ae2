// The worker as it ships, with faults, a movable clock and meters around it. `POST /__rig` works them.
// Local workerd runs the worker and its objects in one isolate, so they all see this module's state.
import { waitUntil } from "cloudflare:workers";
import deployment from "margingate:deployment";
import { createWorker } from "margingate/worker";
import * as objects from "margingate/worker/objects";

/** `faults` is by binding: `{how, method?, ms?}`, for methods that begin so. `bytes` is by binding and name. `uuids` are given out before any random one. */
const rig = { faults: {}, clockShift: 0, counts: {}, bytes: {}, hints: {}, retries: {}, jurisdictions: {}, uuids: [] };
const realNow = Date.now;
Date.now = () => (rig.frozenAt ?? realNow()) + rig.clockShift;
const randomUuid = crypto.randomUUID.bind(crypto);
crypto.randomUUID = () => rig.uuids.shift() ?? randomUuid();

function count(name, by = 1) {
  rig.counts[name] = (rig.counts[name] ?? 0) + by;
}

const FAULTS = {
  fail: () => Promise.reject(Object.assign(new Error("Network connection lost."), { retryable: true })),
  overloaded: () => Promise.reject(Object.assign(new Error("Durable Object is overloaded."), { overloaded: true })),
  hang: () => new Promise(() => {}),
  /** The call takes effect, and its caller never learns that. */
  loseReply: (call) => call().then(FAULTS.fail),
  /** The same, and the object then starts afresh. */
  resetAfter: (call, _, target) => call().then(() => target.abort()),
  /** The caller is told that it failed, and it arrives all the same. */
  arriveLate(call, { ms, counter = "late arrivals" }) {
    waitUntil(Promise.allSettled([FAULTS.slow(call, { ms })]).then(() => count(counter)));
    return FAULTS.fail();
  },
  slow: (call, { ms }) => scheduler.wait(ms).then(call),
};

function faulty(binding, target, own = {}, retry = undefined) {
  const get =
    (_, entry) =>
    (...args) => {
      // An object has one way in, which is given the method's name.
      const method = entry === "call" ? args[1] : entry;
      if (entry === "call") args[0] = rig.protocol ?? args[0];
      rig.retries[`${binding} ${method}`] = retry;
      const fault = own[binding] ?? rig.faults[binding];
      const strike = method.startsWith(fault?.method ?? "") && FAULTS[fault?.how];
      const call = async () => {
        try {
          const reply = await target[entry](...args);
          count(`${binding} ${method} replies`);
          return reply;
        } catch (error) {
          if (error.durableObjectReset) count("interrupted");
          throw error;
        }
      };
      count(`${binding} calls`);
      if (!strike) return call();
      count(`${binding} faults`);
      if (fault.once) delete rig.faults[binding];
      return strike(call, fault, target);
    };
  return new Proxy({}, { get });
}

/** `own` faults strike only the calls that are made with this environment. */
function rigged(env, own) {
  const wrapped = { ...env, ARTEFACTS: faulty("ARTEFACTS", env.ARTEFACTS) };
  if (env.RATE_LIMIT) wrapped.RATE_LIMIT = faulty("RATE_LIMIT", env.RATE_LIMIT);
  for (const binding of ["GATES", "LEDGER", "SESSIONS", "APPROVALS"]) {
    const getByName = (name, options) => {
      rig.hints[binding] = options?.locationHint;
      return faulty(binding, env[binding].getByName(name, options), own, options?.retry);
    };
    const jurisdiction = (name) => {
      rig.jurisdictions[binding] = name;
      return { getByName: (object, options) => getByName(`${name}:${object}`, options) };
    };
    wrapped[binding] = { getByName, jurisdiction };
  }
  return wrapped;
}

function around(target, method, replacement) {
  const original = target[method].bind(target);
  target[method] = (...args) => replacement(original, ...args);
}

around(crypto.subtle, "verify", (verify, ...args) => {
  count("verifications");
  return verify(...args);
});

function metered(binding, Base) {
  return class extends Base {
    constructor(ctx, env) {
      const { storage } = ctx;
      const [fullName, jurisdiction, name] = /^(?:(eu|us):)?(.*)$/s.exec(ctx.id.name);
      Object.defineProperties(ctx.id, { jurisdiction: { value: jurisdiction }, name: { value: name } });
      around(storage.sql, "exec", (exec, ...args) => {
        const cursor = exec(...args);
        count(`${binding} rows`, cursor.rowsWritten);
        rig.bytes[`${binding} ${fullName}`] = storage.sql.databaseSize;
        around(cursor, "toArray", (toArray) => {
          const rows = toArray();
          count(`${binding} reads`, cursor.rowsRead);
          return rows;
        });
        return cursor;
      });
      around(storage.kv, "put", (put, ...args) => {
        count(`${binding} rows`);
        return put(...args);
      });
      around(storage, "setAlarm", (setAlarm, time) => {
        count(`${binding} rows`);
        // Until a shard's next round, its lease's timer keeps it awake.
        if (binding === "LEDGER" && time - Date.now() <= 1000) count("LEDGER awake ms", Math.max(0, time - Date.now()));
        return setAlarm(time - rig.clockShift);
      });
      // A full disk fails a transaction after its work is done, so all of that must be rolled back.
      around(storage, "transactionSync", (transaction, work) =>
        transaction(() => {
          const result = work();
          if (rig.faults[binding]?.how === "resetInWrite") {
            delete rig.faults[binding];
            ctx.abort("reset by the rig");
          }
          if (rig.faults[binding]?.how !== "diskFull") return result;
          count(`${binding} faults`);
          throw new Error("database or disk is full");
        }),
      );
      super(ctx, rigged(env));
    }

    #running = 0;
    #wokeAt = 0;

    /** Counts the time in which any call or alarm is under way, which the platform charges for. */
    #awake(work) {
      if (this.#running++ === 0) this.#wokeAt = realNow();
      return (async () => work())().finally(() => {
        count(`${binding} awake ms`, realNow() - this.#wokeAt);
        this.#wokeAt = realNow();
        this.#running--;
      });
    }

    call(...args) {
      return this.#awake(() => super.call(...args));
    }

    alarm() {
      count(`${binding} alarms`);
      return this.#awake(() => super.alarm());
    }

    /** As a deploy does: calls under way fail, and what was only in memory is gone. */
    abort() {
      this.ctx.abort("reset by the rig");
    }

    async dropAlarm() {
      await this.ctx.storage.deleteAlarm();
      await this.ctx.storage.sync();
      this.abort();
    }

    batchCount() {
      return this.ctx.storage.sql.exec("SELECT count(*) AS count FROM batches").one().count;
    }

    markBytes() {
      return this.ctx.storage.sql.exec("SELECT sum(length(marks)) AS bytes FROM marks").one().bytes;
    }

    alarmTime() {
      return this.ctx.storage.getAlarm();
    }

    /** The clock is ahead only until the alarm first waits, so that nothing else times out. */
    ring(aheadMs) {
      rig.clockShift += aheadMs;
      const ringing = this.alarm();
      rig.clockShift -= aheadMs;
      return ringing;
    }
  };
}

export const GateObject = metered("GATES", objects.GateObject);
export const LedgerShard = metered("LEDGER", objects.LedgerShard);
export const SessionObject = metered("SESSIONS", objects.SessionObject);
export const ApprovalObject = metered("APPROVALS", objects.ApprovalObject);

const worker = createWorker(deployment);

export default {
  async fetch(request, env, ctx) {
    if (request.url.endsWith("/__rig")) return Response.json(Object.assign(rig, await request.json()));
    if (request.url.endsWith("/__alarm")) {
      const { binding, name, aheadMs } = await request.json();
      await env[binding].getByName(name).ring(aheadMs);
      return Response.json({});
    }
    if (request.url.endsWith("/__object")) {
      const { binding, name, method } = await request.json();
      const stub = env[binding].getByName(name);
      return Response.json({ result: await stub[method]().catch(() => undefined) });
    }
    const faults = JSON.parse(request.headers.get("x-faults") ?? "{}");
    const origin = request.headers.get("x-origin");
    return worker.fetch(origin ? new Request(request, { cf: JSON.parse(origin) }) : request, rigged(env, faults), ctx);
  },
};
