export function isLoopback({ hostname }: URL): boolean {
  return hostname === "localhost" || hostname === "[::1]" || /^127(\.\d+){3}$/.test(hostname);
}

/** Says why a credential may not be sent to this URL. It does not quote the URL, which may hold one. */
export function urlProblem(text: string, allowHttp: boolean | undefined): string | undefined {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url?.protocol !== "https:" && url?.protocol !== "http:") return "is not a URL that starts with https://";
  if (url.username || url.password)
    return "has a user name or password in it, which would be saved in state. Use a Secret";
  if (url.protocol === "https:" || allowHttp || isLoopback(url)) return undefined;
  return `would send credentials to ${url.host} unencrypted. Use HTTPS, or set "allowHttp"`;
}

export function withoutLastSlash(url: string): string {
  return url.trim().replace(/\/+$/, "");
}
