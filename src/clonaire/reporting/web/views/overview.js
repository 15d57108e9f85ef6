// Where the reads went, what deserves a second look, and how it was all made.

import { barPlot } from "../charts/bars.js";
import { linear } from "../charts/scales.js";
import { BLUE, GREY, PALETTE } from "../colours.js";
import { fold } from "../controls.js";
import { alarm, card, facts, html, tag } from "../dom.js";
import { figure } from "../figure.js";
import { capital, counted, fixed, percent, roundPercent, whole } from "../format.js";
import { MEANINGS } from "../glossary.js";
import { distinct, groupBy, sum, totalsBy } from "../rows.js";
import { saveButton } from "../save.js";
import { copyName } from "../study.js";
import { number, table, text } from "../table.js";
import { cllAlarms } from "./cll.js";

export function overviewView(study) {
  const { samples, warnings } = study;
  const total = (column) => sum(samples, (row) => row[column]);
  const newAlleles = distinct(
    study.genotype.filter((row) => row.new),
    (row) => row.allele,
  );
  const tiles = [
    ["Reads", whole(total("reads"))],
    [
      "Productive",
      total("reads") > 0 &&
        samples.every((row) => row.productive != null) &&
        percent(total("productive") / total("reads")),
    ],
    [
      capital(copyName(study)),
      (study.has_umis || study.cells.length > 0) && whole(total(study.has_umis ? "copies" : "cells")),
    ],
    ["Lineages", study.lineage_count != null && whole(study.lineage_count)],
    ["Samples", whole(samples.length)],
    ["Subjects", samples.length > 1 && whole(distinct(samples, (row) => row.subject_id).length)],
    ["New alleles", study.genotype.length > 0 && whole(newAlleles.length)],
  ];
  return [
    cllAlarms(study),
    facts(tiles, "tiles"),
    warnings.length > 0 && alarm(counted(warnings.length, "warning"), warnings),
    fatesFigure(study),
    study.cells.length > 0 && cellsFigure(study),
    samples.length > 0 && samplesTable(study),
    methodsCard(study),
  ];
}

/** A bar for each sample, of the shares of some kinds of thing. The first kind is the wanted one. */
function outcomeFigure(study, { rows, kind, unit, first, ...heading }) {
  const totals = totalsBy(
    rows,
    (row) => row[kind],
    (row) => row[unit],
  );
  const others = [...totals.keys()].filter((name) => name !== first && totals.get(name));
  const key = [
    { name: first, colour: BLUE },
    ...others.map((name, at) => ({ name, colour: PALETTE[at + 1] ?? GREY })),
  ];
  const bySample = groupBy(rows, (row) => row.sample_id);
  const bars = distinct(study.samples, (row) => row.sample_id).map((sample) => {
    const own = totalsBy(
      bySample.get(sample) ?? [],
      (row) => row[kind],
      (row) => row[unit],
    );
    const all = sum([...own.values()], (count) => count);
    const parts = key.map(({ name, colour }) => {
      const [count, value] = [own.get(name), own.get(name) / all];
      return { value, colour, tip: `${sample}\n${name}: ${whole(count)} (${percent(value)})` };
    });
    return { name: sample, end: whole(all), parts };
  });
  const draw = (width) =>
    barPlot(width, { rows: bars, key, x: linear(0, 1, roundPercent), xTitle: `Share of ${unit}` });
  const counts = `${counted(
    sum(rows, (row) => row[unit]),
    unit.slice(0, -1),
  )} in ${counted(bars.length, "sample")}`;
  return figure({ ...heading, counts, rows: rows.filter((row) => row[unit]), draw });
}

function fatesFigure(study) {
  return outcomeFigure(study, {
    id: "fates",
    title: "Where the reads went",
    note: "Every read is counted once, and a raw pair is one read. The total is on the right.",
    empty: "There are no reads.",
    rows: study.fates,
    kind: "fate",
    unit: "reads",
    first: "productive",
  });
}

function cellsFigure(study) {
  const first = "one heavy and one light chain";
  const rows = study.cells.map((row) => ({ ...row, flag: row.flag ?? first }));
  const note = "Flagged cells are kept. The total is on the right.";
  return outcomeFigure(study, {
    id: "cells",
    title: "Chains in each cell",
    note,
    rows,
    kind: "flag",
    unit: "cells",
    first,
  });
}

function samplesTable(study) {
  const hasCopies = study.samples.some((row) => row.copies !== row.reads) && !study.has_cells;
  const hasLightChains = study.totals.some(({ locus }) => locus && !study.heavy_loci.includes(locus));
  const hasSubjects = study.samples.some((row) => row.subject_id !== row.sample_id);
  return table({
    id: "samples",
    title: "Samples",
    note: study.samples.some((row) => row.gini != null) && [
      "Lineages and Gini's index depend on depth; the view Clonality compares samples at equal depth.",
      MEANINGS.gini,
      hasLightChains && "Light chains count here only in a sample without heavy chains.",
    ],
    rows: study.samples.map((row) => ({
      ...row,
      productive_share: row.reads && row.productive != null ? row.productive / row.reads : null,
    })),
    columns: [
      text("sample_id", "Sample", (name, row) => [name, row.is_shallow && tag("shallow", "warm")]),
      hasSubjects && text("subject_id", "Subject"),
      text("timepoint", "Time point"),
      number("reads", "Reads"),
      number("productive_share", "Productive", percent),
      hasCopies && number("copies", capital(copyName(study))),
      number("reads_per_umi", "Reads per UMI", fixed(1)),
      number("cells", "Cells"),
      number("b_cells", "B cells"),
      number("t_cells", "T cells"),
      study.samples.some((row) => row.lineages !== row.clonotypes) && number("lineages", "Lineages"),
      number("clonotypes", "T-cell clonotypes"),
      number("largest_share", "Largest lineage", percent),
      number("gini", "Gini", fixed(3)),
    ],
  });
}

function methodsCard({ methods, settings, inputs }) {
  const save = saveButton({ kind: "Text", extension: "txt", title: "Methods" }, () => `${methods}\n`);
  const files = inputs.map(({ name, sha256 }) => [name, html("code", {}, sha256)]);
  return card(
    { id: "methods", title: "Methods", tools: save },
    html("p", { class: "prose" }, methods),
    fold("settings", "Versions and settings", facts(settings, "pairs")),
    files.length > 0 && fold("inputs", "Inputs and their SHA-256", facts(files, "pairs")),
  );
}
