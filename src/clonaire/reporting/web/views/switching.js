// The isotypes that share lineages in a subject.

import { heatMap } from "../charts/grids.js";
import { controlBar } from "../controls.js";
import { figure } from "../figure.js";
import { counted, percent, whole } from "../format.js";
import { distinct, sum } from "../rows.js";
import { pickSubject } from "../study.js";
import { number, table, text } from "../table.js";

export function switchingView(study) {
  const [subject, subjectMenu] = pickSubject(
    study,
    distinct(study.switching, (row) => row.subject_id),
  );
  const rows = study.switching.filter((row) => row.subject_id === subject);
  return [controlBar(subjectMenu), sharingFigure(rows), switchingTable(rows)];
}

function sharingFigure(rows) {
  const cell = (row, column, shared, all) => ({
    row,
    column,
    value: shared,
    tip: `${whole(shared)} of ${counted(all, "lineage")} with ${row} also have ${column}`,
  });
  const cells = rows.flatMap(({ isotype_a, isotype_b, shared, lineages_a, lineages_b }) => [
    cell(isotype_a, isotype_b, shared, lineages_a),
    cell(isotype_b, isotype_a, shared, lineages_b),
  ]);
  const names = distinct(cells, ({ row }) => row);
  const title = "Lineages with both";
  return figure({
    id: "sharing",
    title: "Isotypes that share lineages",
    counts: `${counted(
      sum(rows, (row) => row.shared),
      "pair",
    )} of isotypes in a lineage`,
    note: "A lineage with two isotypes has switched class, unless they are IgM and IgD. Deeper samples show more of them.",
    rows,
    draw: (width) => heatMap(width, { rows: names, columns: names, cells, title, format: whole }),
  });
}

function switchingTable(rows) {
  return table({
    id: "switches",
    title: "Mutation in the shared lineages",
    note: "If the second isotype is the more mutated, its cells went on mutating after the two parted.",
    rows,
    columns: [
      text("isotype_a", "First"),
      text("isotype_b", "Second"),
      number("shared", "Lineages with both"),
      number("lineages_a", "With the first"),
      number("lineages_b", "With the second"),
      number("mutation_rate_a", "V mutated in the first", percent),
      number("mutation_rate_b", "In the second", percent),
    ],
  });
}
