// The table of lineages.

import { link } from "../controls.js";
import { html, notice, tag } from "../dom.js";
import { capital, geneOf, onlyPart, percent } from "../format.js";
import { MEANINGS } from "../glossary.js";
import { option } from "../route.js";
import { distinct, largest } from "../rows.js";
import { cautionTags, copyName, pickSample } from "../study.js";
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

/** A lineage with its counts in one sample. What is known only over all samples is named so. */
function inSample({ copies, sequences, mutation, isotypes, ...lineage }, size) {
  return { ...lineage, ...size, copies_in_all_samples: copies, isotypes_in_all_samples: isotypes };
}

function lineagesTable(study) {
  const samples = distinct(study.sizes, (row) => row.sample_id);
  const ordered = distinct(study.samples, (row) => row.sample_id).filter((name) => samples.includes(name));
  const [sample, sampleMenu] = pickSample(study, ordered.length > 1 ? [null, ...ordered] : []);
  const sizes = largest(
    study.sizes.filter((row) => row.sample_id === sample),
    (row) => row.copies,
  );
  const listed =
    sample == null
      ? study.lineages
      : sizes.map((size) => inSample(study.lineageById.get(size.clone_id), size));
  const varies = (column) => distinct(study.lineages, (row) => row[column]).length > 1;
  const which = "the largest, the top hundred of each sample, and those that expanded most surely";
  const name = (id, row) => [
    link("lineages", { id }, id),
    study.nodesOf.has(id) && tag("tree"),
    cautionTags(row),
  ];
  const cut = onlyPart(study.lineages.length, study.lineage_count, "lineages", which);
  const members = ({ clone_id }) =>
    [study.membersOf, study.readsOf, study.clonotypesOf]
      .flatMap((rows) => rows.get(clone_id) ?? [])
      .map(({ sequence_id, cell_id, junction_aa }) => ({ sequence_id, cell_id, junction_aa }));
  return table({
    id: "lineages",
    title: "Lineages",
    note: [
      cut,
      "Choose one for its alignment and clonotypes.",
      study.nodes.length > 0 && "Those that are marked also have a tree.",
      study.lineages.some((row) => row.light_agreement != null) && MEANINGS.light_agreement,
    ],
    search: "Search genes, junctions, reads and barcodes",
    related: members,
    unsearched: [
      cut && "The report lists only some of the lineages.",
      study.has_more_members && "It holds only some members of the large ones.",
    ]
      .filter(Boolean)
      .join(" "),
    controls: sampleMenu,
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
      text("isotypes_in_all_samples", "Isotypes in all samples", isotypeClasses),
      text("light_v_call", "Light V", geneOf),
      letters("light_junction_aa", "Light junction"),
      number("light_agreement", "Light agrees", percent),
    ],
  });
}
