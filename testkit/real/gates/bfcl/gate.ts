import { defineScoreGate, supplied } from "margingate";

export default defineScoreGate({ validator: supplied({ version: "1" }), risk: { alpha: 0.05 } });
