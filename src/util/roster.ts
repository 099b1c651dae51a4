export interface Place<T> {
  readonly item: T;
  index: number;
}

/**
 * Holds items that come and go quickly, in no order. A long-lived `Set` would leave its outgrown tables in V8's old
 * generation, where they keep their items, and all that those refer to, until a full collection.
 */
export class Roster<T> {
  readonly #places: Place<T>[] = [];

  get size(): number {
    return this.#places.length;
  }

  items(): T[] {
    return this.#places.map(({ item }) => item);
  }

  add(item: T): Place<T> {
    const place = { item, index: this.#places.length };
    this.#places.push(place);
    return place;
  }

  /** Call this once for each place. */
  remove(place: Place<T>): void {
    const last = this.#places.pop();
    if (!last || last === place) return;
    last.index = place.index;
    this.#places[place.index] = last;
  }
}
