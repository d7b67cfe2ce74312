export type Prefix = "INPUT" | "OUTPUT" | "SECRET" | "SCRIPTED_VALUE";

/** `apiUrl`, `api-url` and `APIUrl` all give `<prefix>_API_URL`. */
export function variableName(prefix: Prefix, name: string): string {
  const words = name.replace(/([a-z\d])([A-Z])/g, "$1_$2").replace(/([A-Z])([A-Z][a-z]{2})/g, "$1_$2");
  return `${prefix}_${words.replace(/[^A-Za-z\d]/g, "_").toUpperCase()}`;
}

/** Whether the script contract gives this name a meaning. */
export function isReserved(name: string): boolean {
  return /^((INPUT|OUTPUT|SECRET|SCRIPTED)_.*|(INPUTS|PREVIOUS_INPUTS|OUTPUTS|REMOTE|TOKEN_ENV|TOKEN_RENEW)_FILE|SCRIPT_DIR|CHANGED_INPUTS|ROTATED_SECRETS)$/.test(
    name,
  );
}

export function quoteForShell(text: string): string {
  return `'${text.replaceAll("'", "'\\''")}'`;
}

/** Lines that a POSIX shell can source. */
export function exportLines(variables: Readonly<Record<string, string>>): string {
  return Object.entries(variables)
    .map(([name, value]) => `export ${name}=${quoteForShell(value)}\n`)
    .join("");
}
