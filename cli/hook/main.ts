import { register } from "../commands/hook.ts";
import { runProgram } from "../program.ts";
import { quitOnClosedPipe } from "../terminal.ts";

quitOnClosedPipe();
await runProgram(process.argv.slice(2), register);
