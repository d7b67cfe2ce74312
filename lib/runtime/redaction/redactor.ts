import { Transform } from "node:stream";
import { type Findings, SecretSearch } from "./secret-search";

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
function searchedForms(secret: string): string[] {
  return [secret, secret.replaceAll("'", "'\\''"), ...base64Forms(secret)];
}

/** The ways in which the whole of a secret is commonly written, for a search that does not. */
export function wholeForms(secret: string): string[] {
  return [...searchedForms(secret), JSON.stringify(secret).slice(1, -1), ...urlForms(secret)];
}

const LONG_WORD = /[\w.~+/=-]{16,}/g;

function isTokenLike(word: string): boolean {
  return /\d|[a-z][A-Z]/.test(word);
}

/** The stretches that any escaping leaves alone. Of a document, such as a kubeconfig, those are its lines and the tokens in them. */
function pieces(secret: string): string[] {
  const words = secret.includes("\n") ? (secret.match(LONG_WORD) ?? []).filter(isTokenLike) : [];
  return [...secret.split(/[^ -~]|["'\\]/).filter((piece) => piece.length >= SHORTEST_PIECE), ...words];
}

const MASK = Buffer.from("[redacted]");
/** A shorter secret turns up inside ids and words by chance. */
const DISTINCTIVE = 8;

/** Masks the decided bytes. A secret may reach past them, by `overhang`, which the next call gets as `masked`. */
function mask(bytes: Buffer, { spans, decided }: Findings, masked: number): { shown: Buffer; overhang: number } {
  const parts: Buffer[] = [];
  let done = masked;
  for (const [from, to] of spans) {
    if (from >= done) parts.push(bytes.subarray(done, from), MASK);
    done = Math.max(done, to);
  }
  const rest = bytes.subarray(done, decided);
  return { shown: parts.length > 0 ? Buffer.concat([...parts, rest]) : rest, overhang: Math.max(0, done - decided) };
}

/** Knows every secret that a run has seen, superseded ones too. */
export class Redactor {
  private readonly secrets = new Set<string>();
  private readonly hidden = new Set<string>();
  private readonly masked = new SecretSearch();
  private readonly distinctive = new SecretSearch();
  private readonly short = new SecretSearch();

  /** Gives the secret back, so that it can be registered where it is first read. */
  add(secret: string): string {
    if (secret === "" || this.secrets.has(secret)) return secret;
    this.secrets.add(secret);
    this.hide(secret);
    if (secret.length < DISTINCTIVE) this.short.add(secret);
    else for (const form of searchedForms(secret)) this.distinctive.add(form);
    return secret;
  }

  /** Keeps a value out of all output, although state may hold it. */
  hide(value: string): void {
    if (value === "" || this.hidden.has(value)) return;
    this.hidden.add(value);
    for (const form of [...searchedForms(value), ...pieces(value)]) this.masked.add(form);
  }

  /** Whether storing this text would store a secret. */
  holds(text: string): boolean {
    const bytes = Buffer.from(text);
    return (
      this.distinctive.find(bytes, true).spans.length > 0 ||
      this.short.find(bytes, true).spans.some(([from, to]) => to - from === bytes.length)
    );
  }

  redact(text: string): string {
    const bytes = Buffer.from(text);
    return mask(bytes, this.masked.find(bytes, true), 0).shown.toString();
  }

  /** Passes output on as it comes, and holds back only an ending that could be the start of a secret. */
  stream(): Transform {
    let held: Buffer = Buffer.alloc(0);
    let masked = 0;
    const release = (bytes: Buffer, isLast: boolean): Buffer | undefined => {
      const findings = this.masked.find(bytes, isLast);
      const { shown, overhang } = mask(bytes, findings, masked);
      masked = overhang;
      held = Buffer.from(bytes.subarray(findings.decided));
      return shown.length > 0 ? shown : undefined;
    };
    return new Transform({
      transform: (chunk: Buffer, _encoding, done): void =>
        done(null, release(held.length > 0 ? Buffer.concat([held, chunk]) : chunk, false)),
      flush: (done): void => done(null, release(held, true)),
    });
  }
}

/** For text that may hold a secret which we never learnt: cuts every word that could be one. */
export function withoutTokenLikeWords(text: string): string {
  return text.replace(LONG_WORD, (word) => (isTokenLike(word) ? "[redacted]" : word));
}

/** The same, but for the URLs that our own lines about requests and scripts give. */
export function withoutUnknownSecrets(text: string): string {
  const ours =
    /(\b[A-Z]{3,7} https?:\/\/\S+ (?:was answered|(?:\d{3}|failed) \(\d+ ms\))|^\S+: (?=(?:read|destroy) (?:failed|threw|script|function)))/m;
  return text
    .split(ours)
    .map((part, at) => (at % 2 === 1 ? part : withoutTokenLikeWords(part)))
    .join("");
}
