import type { Relocation } from "../../protocol/manifest";
import { withoutLastSlash } from "../../values/url-policy";
import type { ResourceSpec } from "../lifecycle/resource-spec";
import { withReferencesAs } from "../terraform/capture";

/** What the stack's `formerBaseUrls` come to. Their URLs may be Terraform references. */
export function relocationsOf(
  resources: readonly { readonly name: string; readonly spec: ResourceSpec }[],
): Relocation[] {
  const current = new Map(
    resources.flatMap(({ name, spec: { endpoint } }) =>
      typeof endpoint?.baseUrl === "string" ? [[withoutLastSlash(endpoint.baseUrl), name]] : [],
    ),
  );
  const targets = new Map<string, Relocation["to"]>();
  for (const {
    name,
    spec: { endpoint, formerBaseUrls = [] },
  } of resources) {
    if (!endpoint) continue;
    const { baseUrl, allowHttp, caFile, certFile, keyFile } = endpoint;
    for (const url of formerBaseUrls.map(withoutLastSlash)) {
      const shown = withReferencesAs(url, "a Terraform reference") as string;
      if (current.has(url))
        throw new Error(
          `${name}: "formerBaseUrls" has ${shown}, which is still the "baseUrl" of ${current.get(url)}. Take it out`,
        );
      if (withoutLastSlash(targets.get(url)?.baseUrl ?? baseUrl) !== withoutLastSlash(baseUrl))
        throw new Error(`${name}: two APIs have ${shown} in "formerBaseUrls". Keep it in one`);
      targets.set(url, { baseUrl, allowHttp, caFile, certFile, keyFile });
    }
  }
  return [...targets].map(([from, to]) => ({ from, to }));
}
