// CDR3 length, isotype and mutation.

import { barPlot, ridgePlot } from "../charts/bars.js";
import { columnPlot } from "../charts/plots.js";
import { columnScale, linear } from "../charts/scales.js";
import { BLUE, GREY, isotypeKey, ORANGE } from "../colours.js";
import { controlBar } from "../controls.js";
import { html } from "../dom.js";
import { figure } from "../figure.js";
import { fixed, percent, roundPercent, whole } from "../format.js";
import { distinct, groupBy, most, sum, totalsBy } from "../rows.js";
import { countsOf, pickLocus, pickSamples, pickUnit } from "../study.js";

export function repertoireView(study) {
  const [locus, locusMenu] = pickLocus(study);
  const [samples, sampleMenu] = pickSamples(study, locus);
  const [unit, unitMenu] = pickUnit(study);
  const own = (rows) => rows.filter((row) => row.locus === locus && samples.has(row.sample_id));
  const [cdr3, isotypes] = [study.cdr3, study.isotypes].map(own);
  return [
    controlBar(sampleMenu, locusMenu, unitMenu),
    lengthFigure(cdr3, [...samples], unit),
    isotypes.length > 0 && isotypeFigure(isotypes, own(study.totals), unit),
    own(study.mutation).length > 0 && mutationFigures(study, own, [...samples]),
  ];
}

/** One large lineage can make up most of a sample's mutations, so these count lineages unless told otherwise. */
function mutationFigures(study, own, samples) {
  const [unit, unitMenu] = pickUnit(study, { key: "mutation_unit", first: "lineages" });
  const [mutation, levels] = [study.mutation, study.mutation_levels].map(own);
  const common = { counts: countsOf(levels, unit), ignores: ["unit"], unit };
  const byRegion = { id: "mutation-by-region", title: "Mutation by region", column: "region", ...common };
  const bySample = {
    id: "mutation-by-sample",
    title: "Mutation in each sample",
    column: "sample_id",
    ...common,
  };
  return [
    html("h2", { class: "part" }, "Mutation"),
    controlBar(unitMenu),
    levelsFigure(levels, unit),
    mutationFigure(
      mutation,
      distinct(mutation, (row) => row.region),
      byRegion,
    ),
    samples.length > 1 && mutationFigure(mutation, samples, bySample),
    levels.some((row) => row.isotype) && isotypeMutation(levels, unit),
  ];
}

/** A column for each value of `key` in these rows, with its share of them. */
function histogram(table, key, unit, describe) {
  const total = sum(table, (row) => row[unit.column]);
  const counts = totalsBy(
    table,
    (row) => row[key],
    (row) => row[unit.column],
  );
  return [...counts]
    .filter(([, count]) => count)
    .sort(([a], [b]) => a - b)
    .map(([x, count]) => {
      const tip = `${describe(x)}\n${unit.of(count)} (${percent(count / total)})`;
      return { x, y: count / total, count, tip };
    });
}

function scaleOf(columns) {
  return columnScale(
    -most(columns, ({ x }) => -x, -Infinity),
    most(columns, ({ x }) => x),
  );
}

function histogramPlot(width, columns, xTitle, unit) {
  const y = linear(
    0,
    most(columns, (column) => column.y),
    roundPercent,
  );
  return columnPlot(width, { columns, x: scaleOf(columns), y, xTitle, yTitle: `Share of ${unit.name}` });
}

function lengthFigure(cdr3, samples, unit) {
  const bySample = groupBy(cdr3, (row) => row.sample_id);
  const ridges = samples
    .map((name) => {
      const columns = histogram(bySample.get(name) ?? [], "length", unit, (x) => `${x} residues in ${name}`);
      const mean = sum(columns, ({ x, y }) => x * y);
      return {
        name,
        columns,
        mean,
        end: `${fixed(1)(mean)} (of ${whole(sum(columns, ({ count }) => count))})`,
      };
    })
    .filter(({ columns }) => columns.length);
  const all = ridges.flatMap(({ columns }) => columns);
  const isOne = ridges.length === 1;
  return figure({
    id: "cdr3-length",
    title: "CDR3 length",
    ignores: ["mutation_unit"],
    counts: countsOf(cdr3, unit),
    note: [
      "The junction's two anchors are not counted.",
      isOne
        ? `The mean is ${fixed(1)(ridges[0].mean)} residues.`
        : `Each sample is scaled to its tallest column. Its mean is the orange line, and stands on the right with its ${unit.name}.`,
    ],
    half: true,
    rows: ridges.flatMap(({ name, columns, mean }) =>
      columns.map(({ x, y, count }) => ({
        sample_id: name,
        length: x,
        [unit.column]: count,
        share: y,
        mean_length: mean,
      })),
    ),
    draw: (width) =>
      isOne
        ? histogramPlot(width, all, "Residues", unit)
        : ridgePlot(width, { rows: ridges, x: scaleOf(all), xTitle: "Residues" }),
  });
}

function levelsFigure(levels, unit) {
  const describe = (level) => (level ? `Over ${level - 1}% and up to ${level}% mutated` : "Unmutated");
  const columns = histogram(levels, "percent", unit, describe);
  return figure({
    id: "mutation-levels",
    title: "Mutation of V",
    ignores: ["unit"],
    counts: countsOf(levels, unit),
    note: "Percentages are rounded up, so that 0 means no mutation.",
    half: true,
    rows: columns.map(({ x, y, count }) => ({ percent: x, [unit.column]: count, share: y })),
    draw: (width) => histogramPlot(width, columns, "Percent of bases mutated", unit),
  });
}

function mutationFigure(mutation, names, { column, unit, ...heading }) {
  const key = [
    { name: "replacing", colour: BLUE },
    { name: "silent", colour: ORANGE },
  ];
  const suffix = unit.column === "sequences" ? "" : `_${unit.column}`;
  const groups = groupBy(mutation, (row) => row[column]);
  const rows = names.map((name) => {
    const total = (kind) => sum(groups.get(name) ?? [], (row) => row[kind + suffix]);
    return { [column]: name, bases: total("bases"), replacing: total("replacing"), silent: total("silent") };
  });
  const rate = (row) => (row.replacing + row.silent) / row.bases;
  const bars = rows.map((row) => ({
    name: row[column],
    end: percent(rate(row)),
    parts: key.map(({ name, colour }) => {
      const value = row[name] / row.bases;
      return {
        value,
        colour,
        tip: `${row[column]}, ${name}\n${whole(row[name])} in ${whole(row.bases)} bases (${percent(value)})`,
      };
    }),
  }));
  const x = linear(
    0,
    most(rows, (row) => rate(row) || 0, 0.01),
    roundPercent,
  );
  const draw = (width) => barPlot(width, { rows: bars, key, x, xTitle: "Bases mutated" });
  return figure({
    ...heading,
    note:
      unit.column === "lineages" && "Each lineage counts once in a sample, by its sequence with most copies.",
    half: true,
    rows,
    draw,
  });
}

function isotypeFigure(isotypes, sizes, unit) {
  const key = isotypeKey(distinct(isotypes, (row) => row.name));
  const totals = totalsBy(
    isotypes,
    (row) => row.sample_id,
    (row) => row[unit.column],
  );
  const rows = isotypes.map(({ sample_id, name, [unit.column]: count }) => {
    return { sample_id, isotype: name, [unit.column]: count, share: count / totals.get(sample_id) || 0 };
  });
  const bars = sizes.map(({ sample_id: sample, [unit.column]: size }) => ({
    name: sample,
    end: `${whole(totals.get(sample) ?? 0)} of ${whole(size)}`,
    parts: key.map(({ name, colour }) => {
      const row = rows.find((one) => one.sample_id === sample && one.isotype === name);
      const tip = `${name} in ${sample}\n${unit.of(row?.[unit.column])} (${percent(row?.share)})`;
      return { value: row?.share, colour, tip };
    }),
  }));
  const draw = (width) =>
    barPlot(width, { rows: bars, key, x: linear(0, 1, roundPercent), xTitle: `Share of ${unit.name}` });
  return figure({
    id: "isotypes",
    title: "Isotypes",
    ignores: ["mutation_unit"],
    counts: `${whole(sum(isotypes, (row) => row[unit.column]))} of ${countsOf(sizes, unit)}`,
    note: "Only those that reach the constant region have an isotype. Their number is on the right.",
    half: true,
    rows,
    draw,
  });
}

function isotypeMutation(levels, unit) {
  const bands = [
    { name: "none", upTo: 0, colour: GREY },
    { name: "up to 2%", upTo: 2, colour: "#8fd0be" },
    { name: "to 5%", upTo: 5, colour: "#349cbe" },
    { name: "to 10%", upTo: 10, colour: "#2058a3" },
    { name: "more", upTo: Infinity, colour: "#0c205c" },
  ];
  const groups = groupBy(levels, (row) => row.isotype);
  const rows = isotypeKey([...groups.keys()].filter(Boolean)).flatMap(({ name: isotype }) => {
    const band = (row) => bands.find(({ upTo }) => row.percent <= upTo);
    const counts = totalsBy(groups.get(isotype), band, (row) => row[unit.column]);
    const total = sum(groups.get(isotype), (row) => row[unit.column]);
    return bands.map((one) => ({
      isotype,
      mutation: one.name,
      [unit.column]: counts.get(one) ?? 0,
      share: counts.get(one) / total || 0,
    }));
  });
  const bars = [...groupBy(rows, (row) => row.isotype)].map(([name, own]) => ({
    name,
    end: whole(sum(own, (row) => row[unit.column])),
    parts: own.map((row, at) => {
      const size = `${whole(row[unit.column])} ${unit.name} (${percent(row.share)})`;
      return {
        value: row.share,
        colour: bands[at].colour,
        tip: `${name}, mutation: ${row.mutation}\n${size}`,
      };
    }),
  }));
  const draw = (width) =>
    barPlot(width, {
      rows: bars,
      key: bands,
      x: linear(0, 1, roundPercent),
      xTitle: `Share of ${unit.name}`,
    });
  return figure({
    id: "mutation-by-isotype",
    title: "Mutation by isotype",
    ignores: ["unit"],
    counts: countsOf(
      levels.filter((row) => row.isotype),
      unit,
    ),
    note: `Colours are the share of V's bases that are mutated. Each isotype's ${unit.name} are on the right.`,
    half: true,
    rows,
    draw,
  });
}
