import * as v from "valibot";
import { BrokerSchema, TransportSchema } from "./broker";
import { EndpointSchema } from "./endpoint";
import { WriteOnlySchema } from "./secret-ref";

/** How to reach an object's API. It is recorded with the object, so a token never goes to another environment. */
export const ConnectionSchema = v.object({
  brokers: v.array(BrokerSchema),
  env: v.optional(v.record(v.string(), v.string())),
  endpoint: v.optional(EndpointSchema),
  /** Where a function's `fetch` sends the token. */
  origins: v.optional(v.array(v.string())),
  transport: v.optional(TransportSchema),
  /** The secrets that read compares. */
  secrets: v.optional(v.record(v.string(), WriteOnlySchema)),
});
export type Connection = v.InferOutput<typeof ConnectionSchema>;
