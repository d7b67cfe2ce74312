import { Writable } from "node:stream";
import { decodeText } from "../../values/json";

/** Keeps the last `limit` bytes that are written to it. */
export class Collector extends Writable {
  overflowed = false;
  bytes: Buffer = Buffer.alloc(0);

  constructor(
    private readonly limit: number,
    private readonly onOverflow?: () => void,
  ) {
    super();
  }

  override _write(chunk: Buffer, _encoding: string, done: () => void): void {
    const all = Buffer.concat([this.bytes, chunk]);
    this.bytes = all.subarray(-this.limit);
    if (all.length > this.limit) {
      this.overflowed = true;
      this.onOverflow?.();
    }
    done();
  }

  get text(): string {
    return decodeText(this.bytes);
  }
}
