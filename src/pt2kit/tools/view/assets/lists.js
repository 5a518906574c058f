// What JavaScript's arrays lack.

export function groupBy(items, key) {
  const groups = new Map();
  for (const item of items) {
    const label = key(item);
    if (!groups.has(label)) groups.set(label, []);
    groups.get(label).push(item);
  }
  return groups;
}

// The first item of the least cost, or undefined if there is none.
export function least(items, cost) {
  let [best, lowest] = [undefined, Infinity];
  for (const item of items) {
    const price = cost(item);
    if (price < lowest) [best, lowest] = [item, price];
  }
  return best;
}

export function clamp(number, low, high) {
  return Math.min(high, Math.max(low, number));
}
