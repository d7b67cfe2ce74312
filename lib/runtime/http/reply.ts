import type { IncomingHttpHeaders, IncomingMessage } from "node:http";
import { MIMEType, promisify, TextDecoder } from "node:util";
import { codeOf, type ErrorCode, TransientError, UserError } from "../../core/diagnostics";
import type { Json } from "../../values/json";

/** No whole reply came. Another try may get one. */
export class NetworkError extends TransientError {
  constructor(
    code: ErrorCode,
    message: string,
    /** False only if there was never a connection to send it on. */
    readonly mayHaveArrived: boolean,
  ) {
    super(code, message);
  }
}

/** An attempt was given up for its silence, while there was time for another. */
export class SilenceError extends NetworkError {}

/** The seconds for which one attempt may see no byte move. A long upload or reply that keeps moving is never cut. */
export interface Patience {
  readonly toConnect: number;
  readonly onceConnected: number;
}

/** A request failed after it was sent, and would fail in the same way again. */
export class SentRequestError extends UserError {
  readonly mayHaveArrived: boolean = true;
}

/** Whether the server may have acted on the request that ended with this error. */
export function mayHaveArrived(error: unknown): boolean {
  return (error instanceof NetworkError || error instanceof SentRequestError) && error.mayHaveArrived;
}

export interface Reply {
  readonly status: number;
  readonly headers: IncomingHttpHeaders;
  /** The body, decompressed. */
  readonly bytes: Buffer;
  readonly text: string;
}

const MIB = 1024 * 1024;
export const REPLY_LIMIT = MIB;

/** Compression makes what it cannot shrink a little larger. */
function packedLimit(limit: number): number {
  return limit * 1.01 + 1024;
}

function tooLarge(target: string, limit: number): SentRequestError {
  const size = limit % MIB === 0 ? `${limit / MIB} MiB` : `${limit} bytes`;
  return new SentRequestError(
    "too-large",
    `${target} sent a reply of more than ${size}, which is the limit. ${limit > REPLY_LIMIT ? "Ask for less at a time" : "Check the URL"}.`,
  );
}

async function decompress(packed: Buffer, encoding: string, limit: number, target: string): Promise<Buffer> {
  const { brotliDecompress, unzip } = await import("node:zlib");
  try {
    const unpack = encoding === "br" ? promisify(brotliDecompress) : promisify(unzip);
    return await unpack(packed, { maxOutputLength: limit });
  } catch (error) {
    if (codeOf(error) === "ERR_BUFFER_TOO_LARGE") throw tooLarge(target, limit);
    throw new SentRequestError(
      "reply-invalid",
      `${target} sent a reply that is marked as ${encoding} and cannot be decompressed (${codeOf(error)}). ` +
        "Check the server, and any gateway in front of it.",
    );
  }
}

/** By the reply's charset. A reply that names none, or one that does not exist, is UTF-8. */
function decoderFor(contentType = ""): TextDecoder {
  try {
    return new TextDecoder(new MIMEType(contentType).params.get("charset") ?? undefined);
  } catch {
    return new TextDecoder();
  }
}

/** Reads a whole reply. Some servers compress one without being asked. `target` names the server in errors. */
export async function readReply(message: IncomingMessage, limit: number, target: string): Promise<Reply> {
  const { statusCode: status = 0, headers } = message;
  const encoding = /^((x-)?gzip|deflate|br)$/.exec(headers["content-encoding"]?.toLowerCase() ?? "")?.[0];
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of message as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size > (encoding ? packedLimit(limit) : limit)) throw tooLarge(target, limit);
    chunks.push(chunk);
  }
  const body = Buffer.concat(chunks);
  const bytes = encoding && size > 0 ? await decompress(body, encoding, limit, target) : body;
  return { status, headers, bytes, text: decoderFor(headers["content-type"]).decode(bytes) };
}

export interface Answer extends Reply {
  /** Where it came from, after any redirect. */
  readonly url: string;
  /** Undefined if it is not JSON. */
  readonly json: Json | undefined;
}
