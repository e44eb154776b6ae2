import { readFileSync } from "node:fs";
import { requireFresh } from "./freshness.js";

requireFresh("kernel");

export default new WebAssembly.Module(readFileSync(new URL("../dist/margingate.wasm", import.meta.url)));
