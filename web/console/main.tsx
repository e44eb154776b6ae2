import { mount } from "../shared/page.ts";
import { App } from "./app.tsx";
import "./shell.css";
import "./parts/parts.css";
import "./gates/gates.css";
import "./approvals/approvals.css";
import "./decisions/decisions.css";
import "./halts/halts.css";

mount(<App />);
