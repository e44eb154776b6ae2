export { doctor } from "./doctor.ts";
export { install } from "./install.ts";
