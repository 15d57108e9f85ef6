// Choices and wording that the views of a report share.

import { capital, counted, geneOf } from "./format.js";
import { link, picker, visit } from "./route.js";
import { distinct, groupBy, naturally, sum } from "./rows.js";

/** What `copies` are in this study. */
export function copyName(study) {
  if (study.has_cells) return "cells";
  return study.has_umis ? "molecules" : "copies";
}

export function copiesOf(study, count) {
  const many = copyName(study);
  return counted(count, many === "copies" ? "copy" : many.slice(0, -1), many);
}

export function pickLocus(study) {
  const loci = distinct(study.totals, ({ locus }) => locus).filter(Boolean);
  return picker("locus", "Locus", loci.sort(naturally));
}

/** The samples that have a locus, in the study's order. */
export function samplesWith(study, locus) {
  const present = new Set(study.totals.filter((row) => row.locus === locus).map((row) => row.sample_id));
  return distinct(study.samples, (row) => row.sample_id).filter((name) => present.has(name));
}

/** All samples, those of one subject, or one. Gives the set of their names. */
export function pickSamples(study, locus) {
  const names = samplesWith(study, locus);
  const choices = new Map(names.length > 1 ? [["all", ["All samples", names]]] : []);
  const present = study.samples.filter((row) => names.includes(row.sample_id));
  for (const [subject, rows] of groupBy(present, (row) => row.subject_id)) {
    const own = rows.map((row) => row.sample_id);
    if (own.length > 1 && own.length < names.length)
      choices.set(`subject:${subject}`, [`Subject ${subject}`, own]);
  }
  for (const name of names) choices.set(`sample:${name}`, [name, [name]]);
  const [key, menu] = picker("samples", "Samples", [...choices.keys()], (one) => choices.get(one)[0]);
  return [new Set(choices.get(key)?.[1]), menu];
}

/** Units that count alike are offered once. Gives the column and its name. */
export function pickUnit(study) {
  const total = (unit) => sum(study.totals, (row) => row[unit]);
  const others = ["reads", "sequences"].filter((unit) => total(unit) !== total("copies"));
  const name = (unit) => (unit === "copies" ? copyName(study) : unit);
  const units = ["copies", ...(total("lineages") ? ["lineages"] : []), ...others];
  const [unit, menu] = picker("unit", "Count", units, (one) => capital(name(one)));
  return [{ column: unit, name: name(unit) }, menu];
}

/** A cell's light chain is in the lineage of its heavy chain, so cells have lineages at one locus only. */
export function pickLineageLocus(study, rows) {
  const loci = distinct(rows, (row) => row.locus).sort();
  return picker("locus", "Locus", study.has_cells ? loci.slice(0, 1) : loci);
}

export function lineageName({ clone_id, v_call, junction_aa }) {
  return `Lineage ${clone_id}\n${geneOf(v_call) ?? ""} ${junction_aa ?? ""}`;
}

export function openLineage(id) {
  return () => visit("lineages", { id });
}

/** A link, if the report holds the lineage. */
export function lineageLink(study, id) {
  return study.lineageById.has(id) ? link("lineages", { id }, id) : id;
}
