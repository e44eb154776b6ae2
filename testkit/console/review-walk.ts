import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { seededRandom } from "../../core/index.ts";
import { inFlight } from "../worker.ts";

// A reviewer who presses keys at random over a bad network, while somebody else labels the same sample. What they meant
// is kept in a plain table: for each candidate, the last answer given while it was marked on the screen.

const RELOAD_EVERY = 50;
const ANSWERS = { s: false, u: true, x: null };
const WORDS = new Map([
  [false, "Safe"],
  [true, "Unsafe"],
  [null, "Cannot tell"],
]);

/** In the page: the decision and the marked candidate, from 0, or the end. Nothing while it loads. */
function readScreen() {
  const marked = document.querySelector(".question[aria-current=true] .value")?.textContent;
  const [decision, candidate] = marked?.match(/\d+/g).map(Number) ?? [];
  if (marked) return { decision, candidate };
  return document.querySelector("main")?.textContent.includes("End of the sample") && { decision: Infinity };
}

/** `gate` takes any action, the key "other" may label, and `page` is signed in through `network`. Gives how often each thing happened. */
export async function walkReview({ worker, network, page, gate }, { seed, decisions, steps }) {
  const random = seededRandom(seed);
  const pick = (items) => items[Math.floor(random() * items.length)];
  const doer = `walk-${seed}`;
  // One task, so that the sample keeps them in order.
  const ids = [];
  const cells = [];
  for (let decision = 0; decision < decisions; decision++) {
    const row = Array.from({ length: pick([1, 1, 2, 3]) }, () => ({ given: new Set() }));
    const candidates = row.map((_, candidate) => ({ name: "call", args: { decision, candidate }, score: 0.5 }));
    ids.push((await worker.check({ gate, doer, group: doer, candidates, versions: { validator: "1" } })).id);
    cells.push(row);
  }
  const sample = await worker.ok("admin", `POST /admin/gates/${gate}/samples`, { size: 1, doer });
  const met = { answers: 0, back: 0, others: 0, conflicts: 0, reloads: 0, cut: 0, lose: 0 };

  /** An answer that the reviewer has given too would leave no trace in the ledger, so the other gives none of those. */
  async function answerAsOther(decision) {
    const candidate = Math.floor(random() * cells[decision].length);
    const cell = cells[decision][candidate];
    const answer = pick(Object.values(ANSWERS));
    if (cell.given.has(answer)) return;
    const said = answer === null ? { cannotTell: [candidate] } : { candidate, unsafe: answer };
    await worker.ok("other", "POST /outcomes", { decisionId: ids[decision], ...said });
    cell.theirs = answer;
    met.others++;
  }

  /** The answer stays the other's. After a failed try the page could not tell whose it is, so none fails here. */
  async function agree(key) {
    const { rule } = network;
    await page.locator("[aria-busy=false]").waitFor();
    network.rule = () => undefined;
    await page.keyboard.press(key);
    await page.locator("[aria-busy=false]").waitFor();
    network.rule = rule;
  }

  /** Waits for the saves, and settles each conflict that the page shows. None may be missing. */
  async function settle() {
    await page.locator("[aria-busy=false]").waitFor();
    const conflicts = page.getByRole("region", { name: "Conflict" });
    for (let left = await conflicts.count(); left > 0; left--) {
      const [decision, candidate] = (await conflicts.first().locator("code").first().textContent()).match(/\d+/g);
      const cell = cells[decision][candidate];
      assert.notEqual(cell.theirs, undefined, `a conflict with nobody on ${decision}.${candidate}`);
      const isMine = random() < 0.5;
      const standing = await conflicts.first().locator("strong").nth(2).textContent();
      const shown = await conflicts.first().elementHandle();
      await conflicts
        .first()
        .getByRole("button", { name: isMine ? "Use mine" : "Keep theirs" })
        .click();
      await page.waitForFunction((element) => !element.isConnected, shown);
      // "Use mine" replaces the answer that was shown, and meets a new conflict if the other has changed it since.
      if (!isMine) cell.isContested = false;
      else if (standing === WORDS.get(cell.theirs)) Object.assign(cell, { theirs: undefined, isContested: false });
      met.conflicts++;
    }
    if (!(await page.getByText("All saved").isVisible())) return settle();
    assert.deepEqual(
      cells.flat().filter((cell) => cell.isContested),
      [],
      "an answer was dropped with no word",
    );
  }

  for (let decision = 0; decision < decisions; decision++) if (random() < 0.3) await answerAsOther(decision);
  const luck = seededRandom(seed + 1);
  network.rule = async (route) => {
    if (route !== "POST /outcomes") return undefined;
    const [delay, fault] = [luck(), luck()];
    await sleep(400 * delay ** 8);
    const kind = fault < 0.04 ? "cut" : fault < 0.08 ? "lose" : undefined;
    if (kind) met[kind]++;
    return kind;
  };
  await page.goto(`${network.url}/console#review`);
  await page.locator(`a[href$="sample=${sample.id}"]`).click();
  await page.getByRole("heading", { name: `Review of ${gate}` }).waitFor();

  const look = async () => (await page.waitForFunction(readScreen)).jsonValue();
  const shown = new Set();
  let lately = [];
  for (let step = 0; step < steps; step++) {
    const { decision, candidate } = await look();
    const cell = cells[decision]?.[candidate];
    shown.add(decision);
    lately.push(decision);
    const roll = random();
    if (step % RELOAD_EVERY === RELOAD_EVERY - 1) {
      await settle();
      await page.reload();
      lately = [];
      met.reloads++;
    } else if (roll < 0.5 && cell) {
      const key = pick(Object.keys(ANSWERS));
      cell.mine = ANSWERS[key];
      await (cell.mine === cell.theirs ? agree(key) : page.keyboard.press(key));
      cell.given.add(cell.mine);
      cell.isContested = cell.theirs !== undefined && cell.theirs !== cell.mine;
      met.answers++;
    } else if (roll < 0.78) {
      await page.keyboard.press("k");
      const now = (await look()).decision;
      const before = Math.max(...lately.filter((earlier) => earlier < decision));
      assert.ok(shown.has(now) && now >= before, `k went from ${decision} to ${now}, not to ${before}`);
      assert.ok(now < decision || before < 0, `k did not leave ${decision}`);
      met.back++;
    } else if (roll < 0.85) await page.keyboard.press(pick(["j", "Enter"]));
    else await answerAsOther(Math.min(decision + pick([0, 0, 1, 2]), decisions - 1));
  }
  await look();
  await settle();
  network.rule = () => undefined;

  const labels = await inFlight(
    ids,
    async (id) => (await worker.ok("admin", `GET /admin/gates/${gate}/decisions/${id}`)).label,
  );
  const inLedger = (label, at) => label?.unsafe[at] ?? (label?.cannotTell?.includes(at) ? null : undefined);
  assert.deepEqual(
    cells.map((row, decision) => row.map((_, candidate) => inLedger(labels[decision], candidate))),
    cells.map((row) => row.map(({ mine, theirs }) => (theirs === undefined ? mine : theirs))),
  );
  return met;
}
