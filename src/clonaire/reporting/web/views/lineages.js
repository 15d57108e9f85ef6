// The table of lineages.

import { html, notice } from "../dom.js";
import { capital, geneOf, onlyPart, percent } from "../format.js";
import { link, option, picker } from "../route.js";
import { distinct, largest } from "../rows.js";
import { copyName } from "../study.js";
import { letters, number, table, text } from "../table.js";
import { lineageView } from "./lineage.js";

export function lineagesView(study) {
  if (option("id") == null) return lineagesTable(study);
  const lineage = study.lineageById.get(option("id"));
  const back = html("p", { class: "back" }, link("lineages", {}, "← All lineages"));
  return [back, lineage ? lineageView(study, lineage) : notice("This report does not hold that lineage.")];
}

/** IGHG1,IGHG2/IGHG4,IGHM becomes G M. */
function isotypeClasses(isotypes) {
  return distinct(isotypes.split(/[,/]/), (name) => /^IGH[ADEGM]/i.exec(name)?.[0][3] ?? name).join(" ");
}

function lineagesTable(study) {
  const samples = distinct(study.sizes, (row) => row.sample_id);
  const ordered = distinct(study.samples, (row) => row.sample_id).filter((name) => samples.includes(name));
  const [sample, menu] = picker(
    "sample",
    "Sample",
    ordered.length > 1 ? [undefined, ...ordered] : [],
    (name) => name ?? "All samples",
  );
  const sizes = largest(
    study.sizes.filter((row) => row.sample_id === sample),
    (row) => row.copies,
  );
  const listed =
    sample == null
      ? study.lineages
      : sizes.map((size) => ({ ...study.lineageById.get(size.clone_id), ...size }));
  const varies = (column) => distinct(study.lineages, (row) => row[column]).length > 1;
  const which = "the largest, the top hundred of each sample, and those that expanded most surely";
  const name = (id, row) => [
    link("lineages", { id }, id),
    study.nodesOf.has(id) && html("span", { class: "tag" }, "tree"),
    row.productive === false && html("span", { class: "tag warm" }, "not productive"),
  ];
  return table({
    id: "lineages",
    title: "Lineages",
    note: [
      onlyPart(study.lineages.length, study.lineage_count, "lineages", which),
      "Choose one for its alignment and clonotypes.",
      study.nodes.length > 0 && "Those that are marked also have a tree.",
    ],
    search: "Search genes, junctions and ids",
    controls: menu,
    rows: listed,
    columns: [
      text("clone_id", "Lineage", name),
      varies("subject_id") && text("subject_id", "Subject"),
      number("copies", capital(copyName(study))),
      number("share", "Share", percent),
      text("v_call", "V", geneOf),
      text("j_call", "J", geneOf),
      letters("junction_aa", "Junction"),
      number("mutation", "Mutated", percent),
      text("isotypes", "Isotypes", isotypeClasses),
      text("light_v_call", "Light V", geneOf),
      letters("light_junction_aa", "Light junction"),
      number("light_agreement", "Light agrees", percent),
    ],
  });
}
