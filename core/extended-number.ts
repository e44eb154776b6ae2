import { z } from "zod";
import { fromWire } from "./json.ts";

export const extendedNumber = z
  .unknown()
  .transform(fromWire)
  .refine((value) => !Number.isNaN(value), 'expected a number, "Infinity" or "-Infinity"');
