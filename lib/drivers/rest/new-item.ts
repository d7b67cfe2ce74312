// Where create's reply has no id, `find` may give it: that of the one item which matches now, and did not before.
import { UserError } from "../../core/errors";
import { pause } from "../../runtime/processes/waiting";
import { type Find, pathOf, requestOf } from "../../state/endpoint";
import { valueAt } from "../../values/field-path";
import { isObject, type JsonObject, toText } from "../../values/json";
import { isSegment, placeholdersIn } from "../../values/placeholders";
import { type Named, readRequest } from "./build-request";
import type { Exchange } from "./exchange";
import { matchingItems } from "./find";
import { idField } from "./ids";

/** A new item may take a moment to show. */
const PAUSES = [0, 0.3, 1, 2];

type NewItem = { readonly id: string; readonly fields: JsonObject };

function givesId({ endpoint: { baseUrl, path } }: Exchange): string {
  return `id ${baseUrl} ${path}`;
}

/** Spares later creates of the same kind their look at the list. */
export function noteGivesId(exchange: Exchange): void {
  exchange.runtime.agent.learnt.add(givesId(exchange));
}

async function matching(exchange: Exchange, find: Find, named: Named): Promise<NewItem[]> {
  const planned = readRequest(exchange.endpoint, named);
  const first = await exchange.send(planned, true);
  // A collection may come into being with its first item.
  if (first.status === 404) return [];
  const { items, isCut } = await matchingItems(exchange, find, first, planned, named, true);
  if (isCut) throw new UserError("list-incomplete", "The list repeats a page.");
  return items
    .filter(isObject)
    .map((fields) => ({ fields, id: toText(valueAt(fields, idField(exchange.endpoint)) ?? "") }));
}

/** Call it before create. Undefined if the list cannot tell, or need not. */
export async function newItemFinder(
  exchange: Exchange,
  named: Named,
): Promise<(() => Promise<NewItem | undefined>) | undefined> {
  const { endpoint, runtime } = exchange;
  const config = requestOf(endpoint, "read");
  const { find } = config;
  const isByBody = placeholdersIn([config, pathOf(endpoint, "read").pattern]).every((name) =>
    /^(body|reply)\./.test(name),
  );
  if (
    !find?.where ||
    !isByBody ||
    endpoint.noId ||
    (endpoint.id ?? endpoint.idHeader) !== undefined ||
    runtime.agent.learnt.has(givesId(exchange))
  )
    return undefined;
  const before = await matching(exchange, find, named).catch(() => undefined);
  return (
    before &&
    (async (): Promise<NewItem | undefined> => {
      for (const seconds of PAUSES) {
        await pause(seconds, runtime.signal);
        const added = (await matching(exchange, find, named)).filter(({ id }) => !before.some((old) => old.id === id));
        if (added.length > 0) return added.length === 1 && isSegment(added[0]?.id ?? "") ? added[0] : undefined;
      }
      return undefined;
    })
  );
}
