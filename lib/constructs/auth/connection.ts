import type { Transport } from "../../state/broker";
import { pick } from "../../values/json";
import { checkUrl, flag, type PropSchemas, text } from "../values/props";
import type { ConnectionOptions } from "./token-source-options";

/** @internal */
export const CONNECTION_PROPS: PropSchemas<ConnectionOptions> = {
  allowHttp: flag,
  caFile: text,
  certFile: text,
  keyFile: text,
};

/**
 * Checks the options with the URL that they are for, which is in the prop `name`.
 * @internal
 */
export function checkConnection(
  options: ConnectionOptions,
  name: string,
  url: string | undefined,
  where: string,
): void {
  checkUrl(url, options.allowHttp, `${where}.${name}`);
  if (options.keyFile !== undefined && options.certFile === undefined)
    throw new Error(`${where} has "keyFile" but no "certFile". Name the client certificate too.`);
}

/** @internal */
export function transportOf(props: ConnectionOptions): Transport {
  return pick({ ...props }, (prop) => prop in CONNECTION_PROPS);
}
