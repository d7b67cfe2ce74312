// `formerBaseUrls`: a record that has a former address is read and deleted at the new one.
import { isKnown, type Manifest, type Relocation } from "../protocol/manifest";
import type { Broker, Source } from "../state/broker";
import type { Connection } from "../state/connection";
import type { ObjectRecord } from "../state/record";
import { mapValues } from "../values/json";
import { withoutLastSlash } from "../values/url-policy";

/** A login at the API's former host has moved with it, unless the code says that it is still there. */
function relocatedBroker({ brokers }: Manifest, broker: Broker, from: string, to: string): Broker {
  const [former, next] = [from, to].map((url) => (URL.canParse(url) ? new URL(url).origin : url)) as [string, string];
  const isThere = (value: unknown): value is string =>
    typeof value === "string" && `${value}/`.startsWith(`${former}/`);
  if (!Object.values(broker.source).some(isThere)) return broker;
  const source = mapValues<unknown, unknown>(broker.source, (value) =>
    isThere(value) ? next + value.slice(former.length) : value,
  );
  return (
    Object.values(brokers).find((current) => current?.name === broker.name) ?? { ...broker, source: source as Source }
  );
}

/** Where the API is now that was at this `baseUrl`, if it has moved. */
export function relocationOf({ relocations }: Manifest, baseUrl: string): Relocation["to"] | undefined {
  const from = withoutLastSlash(baseUrl);
  const { to } = relocations.find((one) => withoutLastSlash(one.from) === from) ?? {};
  return to && isKnown(to) && withoutLastSlash(to.baseUrl) !== from ? to : undefined;
}

export function relocated<Kept extends Pick<ObjectRecord, "access" | "outputs">>(
  manifest: Manifest,
  record: Kept,
): Kept {
  const { access, outputs } = record;
  const to = access.endpoint && relocationOf(manifest, access.endpoint.baseUrl);
  if (!access.endpoint || !to) return record;
  const from = withoutLastSlash(access.endpoint.baseUrl);
  const { baseUrl, allowHttp, caFile, certFile, keyFile } = to;
  const endpoint = { ...access.endpoint, baseUrl, allowHttp, caFile, certFile, keyFile, formerBaseUrl: from };
  const brokers = access.brokers.map((broker) => relocatedBroker(manifest, broker, from, baseUrl));
  const url = outputs?.notes.url?.replace(from, () => withoutLastSlash(baseUrl));
  return {
    ...record,
    access: { ...access, endpoint, brokers },
    outputs: outputs && { ...outputs, notes: { ...outputs.notes, url } },
  };
}

/** For an object that has been seen at its new address, where nothing therefore means gone. */
export function asSettled(connection: Connection): Connection {
  const { endpoint } = connection;
  return endpoint ? { ...connection, endpoint: { ...endpoint, formerBaseUrl: undefined } } : connection;
}
