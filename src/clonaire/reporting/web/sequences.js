// From a row of an AIRR table to the columns of its alignment.

const REGIONS = ["fwr1", "cdr1", "fwr2", "cdr2", "fwr3", "cdr3", "fwr4"];

export function isBase(letter) {
  return /^[ACGT]$/.test(letter);
}

export function hasImgtGaps(read) {
  return read.germline_alignment?.includes(".");
}

function segmentAt(read, position) {
  if (position <= read.v_sequence_end) return "V";
  if (!read.j_sequence_start) return null;
  if (position >= read.j_sequence_start) return "J";
  if (!read.d_sequence_start) return "N";
  return position < read.d_sequence_start ? "N1" : position <= read.d_sequence_end ? "D" : "N2";
}

/** Insertions are put back and IMGT's gaps left out. `column` counts along `sequence_alignment`. */
export function alignedColumns(read) {
  const items = read.insertions?.split(",").map((item) => item.split(":")) ?? [];
  const insertions = new Map(items.map(([position, bases]) => [Number(position), bases]));
  const columns = [];
  let next = read.v_sequence_start ?? 1;
  const add = (letter, germline, column) => {
    const region = REGIONS.find((name) => read[`${name}_start`] <= next && next <= read[`${name}_end`]);
    const place = { column, region: region?.toUpperCase(), segment: segmentAt(read, next) };
    columns.push({ position: letter === "-" ? null : next++, ...place, read: letter, germline });
  };
  [...(read.sequence_alignment ?? "")].forEach((letter, column) => {
    if (letter === ".") return;
    for (const base of insertions.get(next) ?? "") add(base, "-", null);
    add(letter, read.germline_alignment?.[column] ?? "N", column);
  });
  return columns;
}
