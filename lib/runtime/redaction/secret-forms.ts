/** Shorter pieces of a secret would match ordinary output. */
const SHORTEST_PIECE = 8;

/** The characters that depend on the secret alone, wherever it starts in a longer encoded text. */
function base64Forms(secret: string): string[] {
  const bytes = Buffer.from(secret);
  const whole = bytes.toString("base64");
  const inner = [0, 1, 2].map((offset) =>
    Buffer.concat([Buffer.alloc(offset), bytes])
      .toString("base64")
      .slice(Math.ceil((offset * 4) / 3), Math.floor(((offset + bytes.length) * 4) / 3)),
  );
  // As base64(1) and openssl wrap it.
  const wrapped = [76, 64].map((width) => inner[0]?.match(new RegExp(`.{1,${width}}`, "g"))?.join("\n") ?? "");
  const forms = [whole, ...inner, ...wrapped].filter((form) => form.length >= SHORTEST_PIECE - 2);
  return [whole, ...forms, ...forms.map((form) => form.replaceAll("+", "-").replaceAll("/", "_"))];
}

function urlForms(secret: string): string[] {
  const form = new URLSearchParams({ "": secret }).toString().slice(1);
  const strict = form.replaceAll("+", "%20").replaceAll("*", "%2A").replaceAll("%7E", "~");
  const component = strict.replace(/%2[1789A]/g, decodeURIComponent);
  const forms = [form, strict, component, strict.replaceAll("%20", "+")];
  return [...forms, ...forms.map((text) => text.replace(/%[\dA-F]{2}/g, (escape) => escape.toLowerCase()))];
}

/** What stands for the whole of a secret, to a search that sees through escapes. */
export function searchedForms(secret: string): string[] {
  return [secret, secret.replaceAll("'", "'\\''"), ...base64Forms(secret)];
}

/** The ways in which the whole of a secret is commonly written, for a search that does not. */
export function wholeForms(secret: string): string[] {
  return [...searchedForms(secret), JSON.stringify(secret).slice(1, -1), ...urlForms(secret)];
}

/** The stretches that any escaping leaves alone, and so each line of a secret that has several. */
export function pieces(secret: string): string[] {
  return secret.split(/[^ -~]|["'\\]/).filter((piece) => piece.length >= SHORTEST_PIECE);
}
