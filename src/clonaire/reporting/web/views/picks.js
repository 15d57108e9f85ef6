// The short list of `clonaire pick`: one member of each of the best lineages.

import { capital, fixed, geneOf, percent, rounded } from "../format.js";
import { copyName, lineageLink } from "../study.js";
import { letters, number, table, text } from "../table.js";

const TERMS = ["size", "mutation", "liabilities", "enrichment", "faults"];
const points = fixed(2);

export function picksView(study) {
  const rows = study.picks;
  const sides = "pairing" in rows[0] ? ["heavy", "light"] : [""];
  const ofChains = (column, key, title, show) =>
    sides.map((side) =>
      side ? column(`${side}_${key}`, `${title}, ${side}`, show) : column(key, title, show),
    );
  const lead = [text("clone_id", "Lineage", (id) => lineageLink(study, id)), number("rank", "Rank")];
  const counted = TERMS.filter((term) => rows.some((row) => row[`${term}_term`]));
  return [
    table({
      id: "ranking",
      title: "Lineages to order",
      note:
        "The score is the sum of the points, and a doubling in size is one point. It is a way to sort, and " +
        "does not predict binding. The command clonaire pick writes this list, and lets you weigh the points.",
      rows,
      columns: [
        ...lead,
        number("score", "Score", points),
        ...counted.map((term) => number(`${term}_term`, `Points for ${term}`, points)),
        number("copies", capital(copyName(study))),
        number("mutation", "Mutation", percent),
        number("enrichment", "Fold enriched", rounded),
        ...ofChains(text, "v_call", "V", geneOf),
        ...ofChains(letters, "cdr3_aa", "CDR3"),
      ],
    }),
    table({
      id: "to-check",
      title: "What to check before ordering",
      note: "Liabilities are motifs, at IMGT's positions. Most of them are never modified.",
      rows,
      columns: [
        ...lead,
        text("cell_id", "Cell"),
        text("sequence_id", "Sequence"),
        text("pairing", "Pairing"),
        ...ofChains(text, "notes", "Notes"),
        ...ofChains(text, "liabilities", "Liabilities"),
        number(sides.length > 1 ? "pair_isoelectric_point" : "isoelectric_point", "pI", points),
      ],
    }),
  ];
}
