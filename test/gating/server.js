import { appendFileSync } from "node:fs";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { plant } from "./plant.js";

// Each tool that runs adds a line to the file named in RUN_LOG.
const log = (name, args) => appendFileSync(process.env.RUN_LOG, `${JSON.stringify({ name, args })}\n`);

serveStdio(() => plant(log, process.env.GAUGE));
