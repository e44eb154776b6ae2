/** @module-tag long */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { lstatSync, mkdirSync, readdirSync, rmSync, symlinkSync, utimesSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { withLock } from "../../cli/project/lock.ts";
import { checkout } from "../../testkit/project.ts";
import { eventually } from "../../testkit/worker.ts";
import { calibratedProject, csv, project, ROWS, scoreFiles, scoreGate } from "./fixtures.ts";

const SIX = ["a", "b", "c", "d", "e", "f"];

const codes = (outcomes) => outcomes.map(({ code }) => code);
const add = (name, ...more) => ["key", "add", name, "--scope", "check", ...more];
const namesIn = (text) => JSON.parse(text).keys.map(({ name }) => name);
const trusted = ({ read }) => JSON.parse(read("artefacts/trusted.keys.json")).keys.map(({ id }) => id);

/** A process that holds the project's lock until it is killed. */
async function holder(dir) {
  const source = `import { withProjectLock } from ${JSON.stringify(pathToFileURL(join(checkout, "cli/project/lock.ts")))};
    await withProjectLock(".", () => new Promise(() => setInterval(() => console.log("held"), 50)));`;
  const child = spawn(process.execPath, ["--input-type=module", "-e", source], { cwd: dir });
  onTestFinished(() => void child.kill("SIGKILL"));
  await once(child.stdout, "data");
  return child;
}

/** Starts a calibration, and leaves it reading its episodes until the result is called. */
async function calibrating({ start }, gate) {
  const { child, finished } = start(["calibrate", gate, "-"], { input: null });
  // A pipe holds less than this, so the write ends only once the command is reading.
  await new Promise((resolve) => child.stdin.write(csv() + `${" ".repeat(10_000)}\n`.repeat(100), resolve));
  return () => {
    child.stdin.end();
    return finished;
  };
}

/** Makes a lock look as if its holder had not refreshed it for 31 seconds. */
const age = (lock) => utimesSync(lock, new Date(Date.now() - 31_000), new Date(Date.now() - 31_000));

const untilWaiting = (started) =>
  eventually(() => started.every(({ output }) => /Waiting/.test(output.stderr)), 60_000);

test("a revoke and six adds at once all take effect", async () => {
  // A long keyring keeps each command between its read and its write for longer.
  const keys = Array.from({ length: 600 }, (_, at) => ({ name: `old-${at}`, hash: "0".repeat(64), scopes: ["check"] }));
  const { run, read } = await project({ ".margingate/keyring.json": JSON.stringify({ version: 1, keys }) });
  const commands = [["key", "revoke", "old-0"], ...SIX.map((name) => add(name)), add("a")];
  expect(codes(await Promise.all(commands.map((args) => run(args)))).sort()).toEqual([0, 0, 0, 0, 0, 0, 0, 1]);
  expect(namesIn(read(".margingate/keyring.json")).sort()).toEqual(
    [...SIX, ...keys.slice(1).map(({ name }) => name)].sort(),
  );
});

test("a shared keyring that is reached through a link stays one file", async () => {
  const { run, read, dir } = await project();
  await run(add("old", "--keyring", "team/keys.json"));
  symlinkSync(join(dir, "team/keys.json"), join(dir, "linked.json"));
  await Promise.all([
    run(["key", "revoke", "old", "--keyring", "linked.json"]),
    run(add("new", "--keyring", "team/keys.json")),
  ]);
  expect(namesIn(read("team/keys.json"))).toEqual(["new"]);
  expect(lstatSync(join(dir, "linked.json")).isSymbolicLink()).toBe(true);
});

test("six first calibrations at once share one trusted key", async () => {
  const made = await project(Object.fromEntries(SIX.map((name) => [`gates/${name}/gate.ts`, scoreGate()])));
  const finishes = await Promise.all(SIX.map((name) => calibrating(made, name)));
  expect(codes(await Promise.all(finishes.map((finish) => finish())))).toEqual([0, 0, 0, 0, 0, 0]);
  expect(trusted(made)).toHaveLength(1);
  expect(await made.run(["validate"])).toMatchObject({ code: 0 });
});

test("of four first keygens one wins, and four rotations are all trusted", async () => {
  const made = await project(scoreFiles());
  const four = (...args) => Promise.all([1, 2, 3, 4].map(() => made.run(["keygen", "--json", ...args])));
  expect(codes(await four()).sort()).toEqual([0, 1, 1, 1]);
  const [first] = trusted(made);
  const rotated = (await four("--rotate")).map(({ stdout }) => JSON.parse(stdout).id);
  expect(trusted(made).sort()).toEqual([first, ...rotated].sort());
});

test("commands wait for a lock's holder, and go on once it is killed", async () => {
  const made = await calibratedProject({ "fewer.csv": csv(ROWS.slice(5)) });
  const before = made.read("artefacts/calls.json");
  const held = await holder(made.dir);
  const commands = [["calibrate", "calls", "fewer.csv", "--json"], ["sign"], ["keygen", "--rotate"]];
  const started = commands.map((args) => made.start(args));
  await untilWaiting(started);
  expect([made.read("artefacts/calls.json"), trusted(made).length]).toEqual([before, 1]);

  held.kill("SIGKILL");
  await once(held, "exit");
  age(join(made.dir, ".margingate/lock"));
  const outcomes = await Promise.all(started.map(({ finished }) => finished));
  expect(codes(outcomes)).toEqual([0, 0, 0]);
  // In whichever order they went, `sign` did not bring the old calibration back.
  expect(JSON.parse(made.read("artefacts/calls.json")).id).toBe(JSON.parse(outcomes[0].stdout).artefact.id);
  expect(await made.run(["validate"])).toMatchObject({ code: 0 });
});

test("a calibration signs with the key that the project has when it ends", async () => {
  const made = await calibratedProject();
  const finish = await calibrating(made, "calls");
  const { id } = JSON.parse((await made.run(["keygen", "--rotate", "--json"])).stdout);
  expect(await finish()).toMatchObject({ code: 0 });
  expect(JSON.parse(made.read("artefacts/calls.json")).keyId).toBe(id);
});

test("a holder that is interrupted leaves no lock", async () => {
  const { dir } = await project();
  const held = await holder(dir);
  held.kill("SIGINT");
  await once(held, "exit");
  expect(readdirSync(join(dir, ".margingate"))).toEqual([".gitignore"]);
});

test("another machine's lock is waited for, until it is no longer refreshed", async () => {
  const { start, dir } = await project();
  const lock = join(dir, ".margingate/keyring.json.lock");
  mkdirSync(lock, { recursive: true });
  const adding = start(add("bot"));
  await untilWaiting([adding]);
  age(lock);
  expect(await adding.finished).toMatchObject({ code: 0 });
  expect(readdirSync(join(dir, ".margingate")).sort()).toEqual([".gitignore", "keyring.json"]);
});

test("one holder at a time works, though all find a stale lock, and one whose lock was taken fails", async () => {
  const { dir, read, write } = await project({ count: "0" });
  const locked = (work) => withLock(join(dir, "count.lock"), "the count", work);
  const increment = async () => write("count", String(Number(await readFile(join(dir, "count"), "utf8")) + 1));
  mkdirSync(join(dir, "count.lock"));
  age(join(dir, "count.lock"));
  await Promise.all(Array.from({ length: 20 }, () => locked(increment)));
  expect(read("count")).toBe("20");
  const removeLock = async () => rmSync(join(dir, "count.lock"), { recursive: true });
  await expect(locked(removeLock)).rejects.toThrow("lost its lock");
});

test("of three inits in one folder, one makes the project", async () => {
  const { run, read } = await project();
  expect(codes(await Promise.all([1, 2, 3].map(() => run(["init", "new"])))).sort()).toEqual([0, 1, 1]);
  expect(read("new/.gitignore").match(/node_modules/g)).toHaveLength(1);
});
