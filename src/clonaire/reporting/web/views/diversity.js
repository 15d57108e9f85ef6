// How the samples compare: their diversity at equal depth, and their overlap.

import { intervalPlot } from "../charts/bars.js";
import { heatMap } from "../charts/grids.js";
import { linear } from "../charts/scales.js";
import { controlBar, picker } from "../controls.js";
import { figure } from "../figure.js";
import { compact, counted, fixed, rounded, whole } from "../format.js";
import { MEANINGS } from "../glossary.js";
import { distinct, most } from "../rows.js";
import { copiesOf, pickSubject } from "../study.js";

const MEASURES = new Map([
  ["shannon", "Effective lineages (Shannon)"],
  ["richness", "Lineages (richness)"],
  ["simpson", "Dominant lineages (Simpson)"],
  ["gini", "Gini's index"],
  ["clonality", "Clonality"],
]);

export function diversityFigure(study, diversity, samples) {
  const [measure, measureMenu] = picker("measure", "Measure", [...MEASURES.keys()], (name) =>
    MEASURES.get(name),
  );
  const rows = samples.flatMap((name) =>
    diversity.filter((row) => row.sample_id === name && row.measure === measure),
  );
  const points = rows.map(({ sample_id, estimate, low, high }) => {
    const tip = `${sample_id}\n${rounded(estimate)} (${rounded(low)} to ${rounded(high)})`;
    return {
      name: sample_id,
      value: estimate,
      low,
      high,
      tip,
      end: estimate == null ? "too shallow" : rounded(estimate),
    };
  });
  const x = linear(
    0,
    most(rows, (row) => row.high ?? row.estimate),
    compact,
  );
  const depth = most(rows, (row) => row.depth);
  return figure({
    id: "diversity",
    title: "Diversity at equal depth",
    counts: `${copiesOf(study, depth)} drawn from each of ${counted(rows.filter((row) => row.estimate != null).length, "sample")}`,
    note: [MEANINGS[measure], "Lines are 95% intervals."],
    ignores: ["sample"],
    controls: controlBar(measureMenu),
    half: true,
    rows,
    draw: (width) => intervalPlot(width, { rows: points, x, xTitle: MEASURES.get(measure) }),
  });
}

export function overlapFigure(study, overlap, samples) {
  const indices = new Map([
    ["morisita_horn", "Morisita-Horn"],
    ["jaccard", "Jaccard"],
    ["shared", "Shared lineages"],
  ]);
  const [subject, subjectMenu] = pickSubject(
    study,
    distinct(overlap, (row) => row.subject_id),
  );
  const [index, indexMenu] = picker("index", "Measure", [...indices.keys()], (name) => indices.get(name));
  const rows = overlap.filter((row) => row.subject_id === subject);
  const names = samples.filter((name) => rows.some((row) => row.sample_a === name || row.sample_b === name));
  const cells = rows.flatMap(({ sample_a: a, sample_b: b, shared, jaccard, morisita_horn, ...row }) => {
    const value = { shared, jaccard, morisita_horn }[index];
    const tip = [
      `${a} and ${b}`,
      `${counted(shared, "shared lineage")}, of ${whole(row.lineages_a)} and ${whole(row.lineages_b)}`,
      `Morisita-Horn ${fixed(3)(morisita_horn)}, Jaccard ${fixed(3)(jaccard)}`,
    ].join("\n");
    return [
      { row: a, column: b, value, tip },
      { row: b, column: a, value, tip },
    ];
  });
  const format = index === "shared" ? whole : fixed(2);
  return figure({
    id: "overlap",
    title: "Overlap",
    counts: `The lineages of ${counted(names.length, "sample")}`,
    note: [
      MEANINGS[index],
      "A lineage never spans two subjects, so only a subject's own samples are compared.",
    ],
    ignores: ["sample"],
    controls: controlBar(subjectMenu, indexMenu),
    half: true,
    rows,
    draw: (width) =>
      heatMap(width, {
        rows: names,
        columns: names,
        cells,
        title: indices.get(index),
        format,
        full: index !== "shared" && 1,
      }),
  });
}
