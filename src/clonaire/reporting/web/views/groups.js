// How the groups of a study differ, with every subject's point.

import { pointPlot } from "../charts/points.js";
import { linear } from "../charts/scales.js";
import { colourAt } from "../colours.js";
import { controlBar, link, picker } from "../controls.js";
import { figure } from "../figure.js";
import { counted, fixed, percent, probability, rounded, roundPercent, whole } from "../format.js";
import { distinct, groupBy, largest, most, naturally } from "../rows.js";
import { number, table, text } from "../table.js";

const shareOf = (title) => ({ title, axis: "Share of lineages", show: percent, tick: roundPercent });
const GROUP_MEASURES = new Map([
  ["v_gene", shareOf("V genes")],
  ["v_family", shareOf("V families")],
  ["d_gene", shareOf("D genes")],
  ["j_gene", shareOf("J genes")],
  ["isotype", shareOf("Isotypes")],
  ["mutation", { title: "Mutation", axis: "Percent of V mutated", show: fixed(2) }],
  ["cdr3_length", { title: "CDR3 length", axis: "Amino acids", show: fixed(2) }],
  ["diversity", { title: "Diversity", axis: "Lineages at equal depth", show: rounded }],
  ["selection", { title: "Selection", axis: "Sigma", show: fixed(2) }],
]);

export function groupsView(study) {
  const [locus, locusMenu] = picker(
    "locus",
    "Locus",
    distinct(study.group_values, (row) => row.locus).sort(),
  );
  const own = (rows) => rows.filter((row) => row.locus === locus);
  const [values, tests] = [own(study.group_values), own(study.groups)];
  const present = new Set(values.map((row) => row.measure));
  const [measure, measureMenu] = picker(
    "measure",
    "Measure",
    [...GROUP_MEASURES.keys()].filter((name) => present.has(name)),
    (name) => GROUP_MEASURES.get(name).title,
  );
  const ofMeasure = (rows) => rows.filter((row) => row.measure === measure);
  const listed = study.groups.flatMap((row) => [row.group_a, row.group_b]);
  const groups = [...new Set([...listed, ...values.map((row) => row.group)])];
  return [
    controlBar(locusMenu, measureMenu),
    subjectsFigure(GROUP_MEASURES.get(measure), groups, ofMeasure(values), ofMeasure(tests)),
    differencesTable(tests),
  ];
}

function subjectsFigure({ title, axis, show, tick }, groups, values, tests) {
  const testsOf = groupBy(tests, (row) => row.name);
  const rows = [...groupBy(values, (row) => row.name)]
    .sort(([a], [b]) => naturally(a, b))
    .map(([name, own]) => {
      const lowest = -most(
        testsOf.get(name) ?? [],
        (row) => (row.q_value == null ? null : -row.q_value),
        -Infinity,
      );
      const points = own.map(({ group, subject_id, value }) => ({
        lane: groups.indexOf(group),
        subject: subject_id,
        value,
        tip: `${subject_id ?? "The subject"}, ${group}\n${name}: ${show(value)}`,
      }));
      return {
        name,
        points: points.sort((a, b) => a.lane - b.lane),
        end: lowest <= 1 ? `q ${probability(lowest)}` : "",
      };
    });
  const [low, high] = [
    -most(values, (row) => -row.value, -Infinity),
    most(values, (row) => row.value, -Infinity),
  ];
  const key = groups.map((name, at) => ({ name, colour: colourAt(at) }));
  const x = linear(tick ? 0 : low, high, tick);
  return figure({
    id: "subjects",
    title: `${title} in each subject`,
    counts: `${counted(distinct(values, (row) => row.subject_id).length, "subject")} in ${counted(groups.length, "group")}`,
    note: [
      "Each point is a subject, and each bar the mean of a group. A line joins a subject that is in two groups.",
      "A lineage counts once in a sample, however large it is.",
      groups.length > 2 && "The q-value is the lowest of any two groups.",
    ],
    rows: values,
    draw: (width) => pointPlot(width, { rows, key, x, xTitle: axis }),
  });
}

function differencesTable(tests) {
  const change = (value, { scale }) =>
    scale === "difference" ? fixed(2)(value) : `${fixed(2)(2 ** value)}×`;
  const mean = (value, row) => GROUP_MEASURES.get(row.measure).show(value);
  const measureLink = (measure, { locus }) =>
    link("groups", { locus, measure }, GROUP_MEASURES.get(measure).title);
  const isTested = tests.some((row) => row.q_value != null);
  return table({
    id: "differences",
    title: `Differences by ${tests[0]?.by ?? "group"}`,
    note: [
      "The change is from group A to group B, with its 95% interval.",
      isTested
        ? "Among all differences with a q-value this low, q is the expected share of false findings. Rare genes are not tested."
        : "Nothing was tested, since that needs three subjects in each group.",
    ],
    search: "Gene, measure or group",
    empty: "There are no two groups to compare.",
    rows: largest(tests, (row) => -(row.p_value ?? 2)),
    columns: [
      text("measure", "Measure", measureLink),
      text("name", "Name"),
      text("group_a", "A"),
      text("group_b", "B"),
      number("subjects_a", "Subjects", (count, row) => `${whole(count)} and ${whole(row.subjects_b)}`),
      number("mean_a", "Mean in A", mean),
      number("mean_b", "In B", mean),
      number("effect", "Change", change),
      number("low", "Interval", (low, row) => `${change(low, row)} to ${change(row.high, row)}`),
      number("q_value", "q", probability),
    ],
  });
}
