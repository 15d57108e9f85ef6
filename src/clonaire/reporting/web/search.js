// Finding rows by what is typed. Names match whole, and junctions by any part.

const SEQUENCE_KEY = /junction|cdr3/;
const indexes = new WeakMap();

/** IGHV1-2*02 is found as itself, as its gene IGHV1-2 and as its family IGHV1, but never as IGHV1-24. */
function spellings(name) {
  return [name, name.split("*")[0], name.split(/[-*]/)[0]];
}

function indexOf(records) {
  const [names, sequences] = [new Set(), []];
  for (const [key, value] of records.flatMap(Object.entries)) {
    if (typeof value !== "string") continue;
    const lower = value.toLowerCase();
    if (SEQUENCE_KEY.test(key)) sequences.push(lower);
    else
      for (const name of [lower, ...lower.split(/[\s,;]+/), ...lower.split(/[\s,;/]+/)].flatMap(spellings))
        names.add(name);
  }
  return { names, sequences: sequences.join(" ") };
}

/** The rows that have every word of the query. `related` gives further records by which a row is found. */
export function matching(rows, query, related = () => []) {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  return rows.filter((row) =>
    words.every((word) => {
      if (!indexes.has(row)) indexes.set(row, indexOf([row, ...related(row)]));
      const { names, sequences } = indexes.get(row);
      return names.has(word) || sequences.includes(word);
    }),
  );
}
