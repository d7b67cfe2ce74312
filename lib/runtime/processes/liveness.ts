/** Seconds. A request that had less time says nothing of its host. */
const TELLING = 0.5;
/** Seconds after which a dead host is checked again. */
const VERDICT_LASTS = 60;

/** Whether one origin still answers. A request that has timed out is only a reason to check, since its endpoint may be slow. */
class Liveness {
  /** Milliseconds since 1970. */
  private heardAt = 0;
  private doubt?: { check?: Promise<boolean>; checkedAt?: number };

  heard(): void {
    this.heardAt = Date.now();
    this.doubt = undefined;
  }

  /** A request that began at `start` has had no answer in all the time that it could be given. */
  missed(start: number): void {
    if (this.heardAt < start && Date.now() - start >= TELLING * 1000) this.doubt ??= {};
  }

  /** All who ask share one check. Any answer to anyone meanwhile overrules it. */
  async isDead(isSilent: () => Promise<boolean>): Promise<boolean> {
    if (Date.now() - (this.doubt?.checkedAt ?? Infinity) > VERDICT_LASTS * 1000) this.doubt = {};
    const { doubt } = this;
    if (!doubt) return false;
    const hasFailed = await (doubt.check ??= isSilent().finally(() => (doubt.checkedAt = Date.now())));
    if (!hasFailed && this.doubt === doubt) this.doubt = undefined;
    return this.doubt === doubt;
  }
}

/** What a run has learnt of the origins that it talks to. */
export class Origins {
  private readonly origins = new Map<string, Liveness>();

  of({ origin }: URL): Liveness {
    const liveness = this.origins.get(origin) ?? new Liveness();
    this.origins.set(origin, liveness);
    return liveness;
  }
}
