import type { Answer, Reply } from "../../../runtime/http/reply";
import { succeeded } from "../../../runtime/http/retries";
import { send } from "../../../runtime/http/send";
import { parseJson } from "../../../values/json";

export interface Heard extends Answer {
  readonly method: string;
}

/** The requests of a trial, with their answers. It can play a create back, so that other settings need no second object. */
export class Tape {
  /** Since the last `rewind`. */
  heard: Heard[] = [];
  /** All up to the create that has made the object. */
  private kept: Heard[] = [];
  private isPlaying = false;

  readonly send: typeof send = async (request, ...rest): Promise<Reply> => {
    const { method, url } = request;
    const earlier = this.isPlaying ? this.kept.findLast((one) => one.method === method && one.url === url) : undefined;
    if (earlier && earlier === this.kept.at(-1)) this.isPlaying = false;
    const reply = earlier ?? (await send(request, ...rest));
    this.heard.push({ ...reply, method, url, json: parseJson(reply.text) });
    return reply;
  };

  /** The answer to a step's own request. Those of `before` come earlier. */
  lastWith(method: string | undefined): Heard | undefined {
    return this.heard.findLast((one) => one.method === method);
  }

  rewind(): void {
    this.heard = [];
  }

  /** After a create. If the API has taken it, `playBack` stands in for it from now on. */
  keep(method: string | undefined): void {
    const end = this.heard.findLastIndex((one) => one.method === method && (succeeded(one) || one.status === 303));
    if (this.kept.length === 0) this.kept = this.heard.slice(0, end + 1);
    this.isPlaying = false;
  }

  get hasCreated(): boolean {
    return this.kept.length > 0;
  }

  /** What was heard before the create, such as its collection. */
  get before(): readonly Heard[] {
    return this.kept.slice(0, -1);
  }

  playBack(): void {
    this.isPlaying = this.hasCreated;
    if (this.isPlaying) this.rewind();
  }

  /** For the next scratch object. */
  erase(): void {
    [this.heard, this.kept] = [[], []];
  }
}
