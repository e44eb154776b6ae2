import { register } from "../../cli/commands/hook.ts";
import { runProgram } from "../../cli/program.ts";
import { quitOnClosedPipe } from "../../cli/terminal.ts";

quitOnClosedPipe();
await runProgram(process.argv.slice(2), register);
