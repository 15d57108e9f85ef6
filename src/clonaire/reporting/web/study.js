// Choices and wording that the views of a report share.

import { link, menu, picker } from "./controls.js";
import { tag } from "./dom.js";
import { capital, counted, geneOf } from "./format.js";
import { option, visit } from "./route.js";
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

function subjectOf(study, sample) {
  return study.samples.find((row) => row.sample_id === sample)?.subject_id;
}

/** All samples, those of one subject, or one. Gives the set of their names, and a menu. */
export function pickSamples(study, locus) {
  const names = samplesWith(study, locus);
  const present = study.samples.filter((row) => names.includes(row.sample_id));
  const subjects = [...groupBy(present, (row) => row.subject_id)]
    .map(([subject, rows]) => ({
      subject,
      title: `Subject ${subject}`,
      names: rows.map((row) => row.sample_id),
    }))
    .filter((choice) => choice.names.length > 1 && choice.names.length < names.length);
  const singles = names.map((sample) => ({ sample, title: sample, names: [sample] }));
  const values = [...(names.length > 1 ? [{ title: "All samples", names }] : []), ...subjects, ...singles];
  const value =
    singles.find(({ sample }) => sample === option("sample")) ??
    subjects.find(({ subject }) => subject === option("subject")) ??
    values[0];
  const changes = ({ subject, sample }) => ({ subject, sample });
  const show = ({ title }) => title;
  return [new Set(value?.names), menu({ name: "samples", title: "Samples", values, value, show, changes })];
}

/** One of some samples: the chosen one, or else the first of the chosen subject. Null stands for all. */
export function pickSample(study, values) {
  const ofSubject = values.includes(null)
    ? null
    : values.find((one) => subjectOf(study, one) === option("subject"));
  const value = values.find((one) => one === option("sample")) ?? ofSubject ?? values[0];
  const [show, changes] = [(one) => one ?? "All samples", (sample) => ({ sample, subject: null })];
  return [value, menu({ name: "sample", title: "Sample", values, value, show, changes })];
}

/** One of some subjects: the chosen one, or else that of the chosen sample. */
export function pickSubject(study, values) {
  const wanted = option("subject") ?? subjectOf(study, option("sample"));
  const value = values.includes(wanted) ? wanted : values[0];
  const [show, changes] = [(one) => one ?? "One subject", (subject) => ({ subject, sample: null })];
  return [value, menu({ name: "subject", title: "Subject", values, value, show, changes })];
}

/**
 * Units that count alike are offered once, and the `first` is the default if the study has it.
 * The unit has its `column`, its `name`, and a function that says how many `of` it there are.
 */
export function pickUnit(study, { key = "unit", first = "copies" } = {}) {
  const total = (unit) => sum(study.totals, (row) => row[unit]);
  const others = ["reads", "sequences"].filter((unit) => total(unit) !== total("copies"));
  const name = (unit) => (unit === "copies" ? copyName(study) : unit);
  const units = ["copies", ...(total("lineages") ? ["lineages"] : []), ...others];
  units.sort((a, b) => (b === first) - (a === first));
  const [column, unitMenu] = picker(key, "Count", units, (one) => capital(name(one)));
  const of = (count) => (column === "copies" ? copiesOf(study, count) : counted(count, column.slice(0, -1)));
  return [{ column, name: name(column), of }, unitMenu];
}

/** The `counts` of a figure that adds up some rows of a table of `stats`. A lineage counts in each sample. */
export function countsOf(rows, unit) {
  const samples = distinct(rows, (row) => row.sample_id).length;
  const total = unit.of(sum(rows, (row) => row[unit.column]));
  if (samples < 2) return total;
  return `${total}${unit.column === "lineages" ? ", added up over" : " in"} ${samples} samples`;
}

/** What a reader must know before trusting a sequence or a lineage. */
export function cautions({ productive, flags }) {
  return [productive === false && "not productive", ...(flags?.split("; ") ?? [])].filter(Boolean);
}

export function cautionTags(row) {
  return cautions(row).map((words) => tag(words, "warm"));
}

/** A cell's light chain is in the lineage of its heavy chain, so cells have lineages at one locus only. */
export function pickLineageLocus(study, rows) {
  const loci = distinct(rows, (row) => row.locus).sort();
  const heavy = loci.filter((locus) => study.heavy_loci.includes(locus));
  return picker("locus", "Locus", study.has_cells && heavy.length ? heavy : loci);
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
