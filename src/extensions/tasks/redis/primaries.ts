// Tells a primary that may be about to be replaced. Clients are sent to it until the failover is announced, and whatever
// it takes meanwhile is lost, even if another of its replicas confirms it.

/** A primary that is still one after this long is taken to stay. */
const SUSPECT_MS = 20_000;
/** Redis gives its uptime in whole seconds. */
const UPTIME_ERROR_MS = 1000;

export interface Primary {
  /** The id that it shares with its replicas. It takes another when it is promoted or restarted. */
  history?: string;
  replicas: number;
  uptimeMs: number;
}

export class Primaries {
  /** For each history that has had replicas: how many it should have, and since when it has had fewer. */
  readonly #expected = new Map<string | undefined, { replicas: number; shortSince?: number }>();
  #firstReplicaAt = Number.POSITIVE_INFINITY;

  constructor(private readonly isUnderSentinel: boolean) {}

  /** Takes the text of INFO. */
  note(info: string): Primary {
    const history = /^master_replid:(\w+)/m.exec(info)?.[1];
    const replicas = info.match(/^slave\d+:.*state=online/gm)?.length ?? 0;
    const uptimeMs = Number(/^uptime_in_seconds:(\d+)/m.exec(info)?.[1] ?? Number.POSITIVE_INFINITY) * 1000;
    const [expected, now] = [this.#expected.get(history), Date.now()];
    if (expected && replicas < expected.replicas && now - (expected.shortSince ?? now) < SUSPECT_MS)
      expected.shortSince ??= now;
    else if (expected || replicas > 0) this.#expected.set(history, { replicas });
    if (replicas > 0) this.#firstReplicaAt = Math.min(this.#firstReplicaAt, now);
    return { history, replicas, uptimeMs };
  }

  /** The replica that it lacks may be the one that has been promoted. */
  hasJustLostReplica({ history, replicas }: Primary): boolean {
    return replicas < (this.#expected.get(history)?.replicas ?? 0);
  }

  /** A primary that died comes back as a primary, with old data or none, while its replica is taking over. */
  hasJustRestarted({ history, uptimeMs }: Primary): boolean {
    if (uptimeMs >= SUSPECT_MS) return false;
    const canFailOver = this.isUnderSentinel || this.#expected.size > 0;
    if (canFailOver && !this.#expected.has(history)) return true;
    // A replica that has not yet heard of the failover follows it again, so having one proves nothing after a restart.
    const earliestStart = Date.now() - uptimeMs - UPTIME_ERROR_MS;
    return earliestStart > this.#firstReplicaAt;
  }
}
