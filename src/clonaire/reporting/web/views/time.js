// A subject's lineages from one time point to the next.

import { linePlot } from "../charts/plots.js";
import { logarithmic, ordinal, withZero } from "../charts/scales.js";
import { PALETTE } from "../colours.js";
import { controlBar } from "../controls.js";
import { alarm } from "../dom.js";
import { figure } from "../figure.js";
import { capital, geneOf, onlyPart, percent, probability, rounded, roundPercent, whole } from "../format.js";
import { MEANINGS } from "../glossary.js";
import { distinct, indexBy, largest, most, sum, totalsBy } from "../rows.js";
import {
  copiesOf,
  copyName,
  lineageLink,
  lineageName,
  openLineage,
  pickLineageLocus,
  pickSubject,
} from "../study.js";
import { letters, number, table, text } from "../table.js";

const MOST_LINES = PALETTE.length / 2; // In each of the two figures, so that no colour means two lineages.

export function timeView(study) {
  const [subject, subjectMenu] = pickSubject(
    study,
    distinct(study.comparisons, (row) => row.subject_id),
  );
  const tested = study.comparisons.filter((row) => row.subject_id === subject);
  const [locus, locusMenu] = pickLineageLocus(study, tested);
  const own = (rows) => rows.filter((row) => row.subject_id === subject && row.locus === locus);
  const [comparisons, expansion] = [own(study.comparisons), own(study.expansion)];
  const samples = study.samples.filter((row) => row.subject_id === subject && row.timepoint != null);
  const times = timePoints(comparisons, samples);
  const course = timeCourse(study, times, samples);
  const peak = (lineage) => most(course(lineage), (row) => (row.is_shallow ? 0 : row.share));
  const leaders = largest(own(study.lineages), peak, MOST_LINES);
  const expanded = distinct(expansion, (row) => study.lineageById.get(row.clone_id)).filter(Boolean);
  const surest = expanded.slice(0, MOST_LINES);
  const colours = new Map([...new Set([...leaders, ...surest])].map((one, at) => [one, PALETTE[at]]));
  const lines = (lineages) =>
    lineages.map((lineage) => ({ lineage, rows: course(lineage), colour: colours.get(lineage) }));
  return [
    controlBar(subjectMenu, locusMenu),
    weakTimePoints(study, times, samples),
    courseFigure(study, times, lines(leaders), {
      id: "largest-over-time",
      title: "Largest lineages",
      note:
        leaders.length < own(study.lineages).length &&
        `Only the ${leaders.length} that reach the highest share are shown.`,
    }),
    courseFigure(study, times, lines(surest), {
      id: "expanded-over-time",
      title: "Lineages that expanded",
      note: [
        "They grew by more than chance explains.",
        onlyPart(surest.length, expanded.length, "lineages", "the surest"),
      ],
      empty: "No lineage grew by more than chance explains.",
    }),
    expansion.length > 0 &&
      expansionTable(
        study,
        expansion,
        sum(comparisons, (row) => row.expanded),
      ),
    comparisonsTable(study, comparisons),
  ];
}

/** The time points that were compared, in order, each with the copies of its pooled samples. */
function timePoints(comparisons, samples) {
  const depths = new Map(
    comparisons.flatMap((row) => [
      [row.before, row.copies_before],
      [row.after, row.copies_after],
    ]),
  );
  return [...depths].map(([timepoint, depth]) => {
    const own = samples.filter((row) => row.timepoint === timepoint);
    return { timepoint, depth, is_shallow: own.length > 0 && own.every((row) => row.is_shallow) };
  });
}

function weakTimePoints(study, times, samples) {
  const isEmpty = (name) => !times.some(({ timepoint }) => timepoint === name);
  const lines = [
    ...times
      .filter((time) => time.is_shallow)
      .map(
        ({ timepoint, depth }) =>
          `Time point ${timepoint} has only ${copiesOf(study, depth)}, so each is a large share. Its dots are hollow, and the lines pass it by.`,
      ),
    ...distinct(samples, (row) => row.timepoint)
      .filter(isEmpty)
      .map((name) => `Time point ${name} has no lineage at this locus, and is left out.`),
  ];
  return lines.length > 0 && alarm("Not every time point can be compared", lines);
}

/** Gives a function from a lineage to its size at each time point. */
function timeCourse(study, times, samples) {
  const byName = indexBy(samples, (row) => row.sample_id);
  const timeOf = (row) => byName.get(row.sample_id)?.timepoint;
  return ({ clone_id }) => {
    const counts = totalsBy(study.sizesOf.get(clone_id) ?? [], timeOf, (row) => row.copies);
    return times.map(({ timepoint, depth, is_shallow }) => {
      const copies = counts.get(timepoint) ?? 0;
      return { clone_id, timepoint, copies, share: copies / depth || 0, depth, is_shallow };
    });
  };
}

function courseFigure(study, times, lines, heading) {
  const rows = lines.flatMap((line) => line.rows);
  const series = lines.map(({ lineage, rows: course, colour }) => {
    const points = course.map(({ timepoint, copies, share, depth, is_shallow }, x) => {
      const tip = `${lineageName(lineage)}\nAt ${timepoint}: ${whole(copies)} of ${copiesOf(study, depth)} (${percent(share)})`;
      return { x, y: share, tip, hollow: is_shallow, apart: is_shallow };
    });
    return { points, colour, open: openLineage(lineage.clone_id) };
  });
  const key = lines.map(({ lineage, colour }) => ({
    name: `#${lineage.clone_id} ${geneOf(lineage.v_call) ?? ""}`,
    colour,
  }));
  const draw = (width) => {
    const lowest = -most(rows, (row) => (row.copies ? -row.share : null), -1);
    const y = withZero(
      logarithmic(
        lowest,
        most(rows, (row) => row.share, lowest),
        roundPercent,
      ),
    );
    const x = ordinal(times.map(({ timepoint }) => timepoint));
    const titles = { xTitle: "Time point", yTitle: `Share of ${copyName(study)}, logarithmic` };
    return linePlot(width, { series, key, x, y, height: 260, ...titles });
  };
  const counts = `${copiesOf(
    study,
    sum(times, ({ depth }) => depth),
  )} at ${times.length} time points`;
  return figure({ ...heading, counts, half: true, rows, draw });
}

function expansionTable(study, expansion, count) {
  const rows = expansion.map((row) => {
    const { v_call, junction_aa, mutation } = study.lineageById.get(row.clone_id) ?? {};
    return { ...row, v_call, junction_aa, mutation };
  });
  return table({
    id: "expansion",
    title: "Expansions",
    note: [
      onlyPart(rows.length, count, "expansions", "the surest"),
      "The test allows for sampling noise.",
      MEANINGS.q_value,
    ],
    pageSize: 12,
    rows,
    columns: [
      text("clone_id", "Lineage", (id) => lineageLink(study, id)),
      text("v_call", "V", geneOf),
      letters("junction_aa", "Junction"),
      text("before", "From"),
      text("after", "To"),
      number("copies_before", `${capital(copyName(study))} before`),
      number("copies_after", "After"),
      number("share_after", "Share after", percent),
      number("fold", "Fold", rounded),
      number("q_value", "q", probability),
    ],
  });
}

function comparisonsTable(study, rows) {
  return table({
    id: "comparisons",
    title: "Time points compared",
    rows,
    columns: [
      text("before", "From"),
      text("after", "To"),
      number("copies_before", `${capital(copyName(study))} before`),
      number("copies_after", "After"),
      number("tested", "Lineages tested"),
      number("expanded", "Expanded"),
    ],
  });
}
