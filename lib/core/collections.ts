/** Orders by code unit, so that the result is the same in every locale. */
export function sortedBy<T>(items: Iterable<T>, key: (item: T) => string): T[] {
  return [...items]
    .map((item) => ({ item, key: key(item) }))
    .sort((a, b) => (a.key < b.key ? -1 : Number(a.key > b.key)))
    .map(({ item }) => item);
}

export function groupBy<T, Key>(items: Iterable<T>, key: (item: T) => Key): Map<Key, [T, ...T[]]> {
  const groups = new Map<Key, [T, ...T[]]>();
  for (const item of items) {
    const itemKey = key(item);
    const group = groups.get(itemKey);
    if (group) group.push(item);
    else groups.set(itemKey, [item]);
  }
  return groups;
}

export function unique<T>(items: Iterable<T>): T[] {
  return [...new Set(items)];
}

export function chunks<T>(items: readonly T[], size: number): T[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, i) => items.slice(i * size, (i + 1) * size));
}

/** Looks up own properties only, so that a user's key such as `constructor` finds nothing inherited. */
export function own<T>(record: Readonly<Record<string, T>>, key: string): T | undefined {
  return Object.hasOwn(record, key) ? record[key] : undefined;
}

export function sortedKeys<T>(record: Readonly<Record<string, T>>): Record<string, T> {
  return Object.fromEntries(sortedBy(Object.entries(record), ([key]) => key));
}

export function mapValues<T, U, Key extends string = string>(
  record: Readonly<Record<Key, T>>,
  change: (value: T, key: string) => U,
): Record<Key, U> {
  return Object.fromEntries(Object.entries<T>(record).map(([key, value]) => [key, change(value, key)])) as Record<
    Key,
    U
  >;
}

/** Sorts the keys of every nested object, because an engine's state does not keep their order. */
export function sortedDeep<T>(value: T): T {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(sortedDeep) as T;
  return mapValues(sortedKeys(value as Record<string, unknown>), sortedDeep) as T;
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Drops undefined values, so that spreading the result does not overwrite earlier ones. */
export function withoutUndefined<T extends object>(value: T): T {
  return Object.fromEntries(Object.entries(value).filter(([, item]) => item !== undefined)) as T;
}

/** Finds duplicates: each item whose key an earlier item has, paired with the first such item. */
export function repeats<T>(items: Iterable<T>, key: (item: T) => unknown): [repeat: T, first: T][] {
  return [...groupBy(items, key).values()].flatMap(([first, ...rest]) => rest.map((item): [T, T] => [item, first]));
}

/** Calls `compute` once for each key. A WeakMap as `known` lets go of the keys that nobody else holds. */
export function remembering<Key, T>(
  compute: (key: Key) => T,
  known: Pick<Map<Key, T>, "has" | "get"> & { set(key: Key, value: T): unknown } = new Map(),
): (key: Key) => T {
  return (key) => {
    if (!known.has(key)) known.set(key, compute(key));
    return known.get(key) as T;
  };
}
