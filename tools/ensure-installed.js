// Runs before `npm start`, `npm test` and `npm run build`, on whatever Node the machine has.
import { execSync } from "node:child_process";
import { existsSync } from "node:fs";

if (!existsSync(new URL("../node_modules/.package-lock.json", import.meta.url))) {
  console.log("Installing the dependencies…");
  // An older Node would warn about each package's engine, though the scripts run on the Node that this installs.
  execSync("npm ci --include=dev --ignore-scripts --loglevel=error", { stdio: "inherit" });
}
