// Small tools for arrays of rows. Keys are users' text, so they go in maps and never in objects.

export function sum(rows, value) {
  return rows.reduce((total, row) => total + (value(row) ?? 0), 0);
}

export function most(rows, value, least = 0) {
  return rows.reduce((best, row) => Math.max(best, value(row) ?? best), least);
}

export function distinct(rows, key) {
  return [...new Set(rows.map(key))];
}

export function groupBy(rows, key) {
  const groups = new Map();
  for (const row of rows) {
    if (!groups.has(key(row))) groups.set(key(row), []);
    groups.get(key(row)).push(row);
  }
  return groups;
}

export function indexBy(rows, key) {
  return new Map(rows.map((row) => [key(row), row]));
}

export function totalsBy(rows, key, value) {
  return new Map([...groupBy(rows, key)].map(([name, group]) => [name, sum(group, value)]));
}

export function largest(rows, value, count = Infinity) {
  return [...rows].sort((a, b) => value(b) - value(a)).slice(0, count);
}

/** IGHV3-7 comes before IGHV3-23. */
export const naturally = new Intl.Collator("en", { numeric: true }).compare;
