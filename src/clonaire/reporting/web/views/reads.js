// The table of those reads that the report holds.

import { link } from "../controls.js";
import { html, notice } from "../dom.js";
import { capital, geneOf, identity, onlyPart, probability } from "../format.js";
import { option, visit } from "../route.js";
import { cautionTags, copyName, lineageLink } from "../study.js";
import { letters, number, table, text } from "../table.js";
import { readView } from "./read.js";

export function readsView(study) {
  if (option("id") == null) {
    const which = "some of each listed lineage, and some without one";
    const part = onlyPart(study.reads.length, study.sequence_count, "sequences", which);
    const note = [
      part,
      "Choose one for its alignment and alternatives.",
      part && "For any other, run: clonaire explain TABLE --id ID -o read.html",
    ];
    return readsTable(study, study.reads, {
      id: "reads",
      title: "Reads",
      note,
      unsearched: part && "The report holds only some of the sequences.",
      search: "Search ids, genes and junctions",
    });
  }
  // Ids may repeat in another tool's table, so the row tells namesakes apart.
  const namesakes = study.reads.filter((read) => read.sequence_id === option("id"));
  const read = namesakes.find(({ row }) => String(row) === option("row")) ?? namesakes[0];
  const back = html("p", { class: "back" }, link("reads", {}, "← All reads"));
  if (!read) return [back, notice("This report does not hold that read.")];
  const lineage = read.clone_id && lineageLink(study, read.clone_id);
  const others = read.cell_id
    ? study.reads.filter((one) => one !== read && cellOf(one) === cellOf(read))
    : [];
  const partners =
    others.length > 0 &&
    others.map((one) => [readLink(one, `${one.locus} ${geneOf(one.v_call) ?? ""}`), " "]);
  return [back, readView(read, { lineage, partners })];
}

/** Samples may share a barcode. A sequence without one stands alone. */
export function cellOf({ sample_id, cell_id, row }) {
  return cell_id == null ? row : `${sample_id}\t${cell_id}`;
}

export function readLink({ sequence_id, row }, words = sequence_id) {
  return link("reads", { id: sequence_id, row }, words);
}

export function openRead({ sequence_id, row }) {
  return () => visit("reads", { id: sequence_id, row });
}

export function readsTable(study, reads, heading) {
  const columns = [
    text("sequence_id", "Read", (_, read) => [readLink(read), cautionTags(read)]),
    study.samples.length > 1 && text("sample_id", "Sample"),
    heading.search && text("clone_id", "Lineage", (id) => lineageLink(study, id)),
    reads.some((read) => read.copies > 1) && number("copies", capital(copyName(study))),
    text("v_call", "V", (call) => call.split(",")[0]),
    number("v_probability", "Probability", probability),
    number("v_identity", "Identity", identity),
    number("v_mutations", "V mutations"),
    text("j_call", "J", geneOf),
    text("c_call", "C", geneOf),
    letters("junction_aa", "Junction"),
    study.has_cells && text("complete_vdj", "Complete", (isComplete) => (isComplete ? "Yes" : "No")),
    text("failure", "Failure"),
  ].filter(Boolean);
  const keys = ["row", ...columns.map(({ key }) => key), "cell_id", "productive", "flags"];
  return table({
    ...heading,
    columns,
    rows: reads.map((read) => Object.fromEntries(keys.map((key) => [key, read[key]]))),
  });
}
