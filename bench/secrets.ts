// Times the masking of hostile text. If it is linear, 16 times the text takes 16 times as long.
import { maskText } from "../core/ledger/secrets.ts";
import { HOSTILE } from "../testkit/simulations/hostile-text.ts";

const MIB = 2 ** 20;
const ROUNDS = 5;

function bestMs(text: string): number {
  const times = Array.from({ length: ROUNDS }, () => {
    const began = performance.now();
    maskText(text);
    return performance.now() - began;
  });
  return Math.min(...times);
}

console.log("| Text | 1 MiB takes | Against 64 KiB |\n|---|--:|--:|");
for (const [name, make] of Object.entries(HOSTILE)) {
  const [small, large] = [bestMs(make(MIB / 16)), bestMs(make(MIB))];
  console.log(`| ${name} | ${large.toFixed(1)} ms | ${(large / small).toFixed(1)} |`);
}
