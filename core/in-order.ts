/** Maps up to `atOnce` items at a time, and gives the results in the order of the items. */
export async function* mapInOrder<Item, Result>(
  items: AsyncIterable<Item> | Iterable<Item>,
  atOnce: number,
  map: (item: Item) => Promise<Result>,
): AsyncGenerator<Result> {
  const pending: Promise<Result>[] = [];
  for await (const item of items) {
    const result = map(item);
    // Avoids an unhandled rejection if it fails before it is awaited.
    result.catch(() => {});
    if (pending.push(result) >= atOnce) yield await (pending.shift() as Promise<Result>);
  }
  for (const result of pending) yield await result;
}
