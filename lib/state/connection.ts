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
  /** Never in state: `formerBaseUrls` has brought it from there, and nothing has found it at the new address yet. */
  movedFrom: v.optional(v.string()),
});
export type Connection = v.InferOutput<typeof ConnectionSchema>;

/** The part of a connection, or of the code, that only a driver can interpret. */
export type Settings = Pick<Connection, "endpoint" | "env">;

export function withAddressOf(connection: Connection, { endpoint }: Settings): Connection {
  return { ...connection, endpoint };
}
