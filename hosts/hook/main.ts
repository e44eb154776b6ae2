import { runProgram } from "../../cli/program.ts";
import { quitOnClosedPipe } from "../../cli/terminal.ts";
import { addHookCommand } from "./command.ts";
import { remote } from "./remote.ts";

quitOnClosedPipe();
await runProgram(process.argv.slice(2), (program) => addHookCommand(program, { remote }));
