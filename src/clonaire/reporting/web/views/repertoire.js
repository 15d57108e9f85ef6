// CDR3 length, isotype and mutation.

import { barPlot } from "../charts/bars.js";
import { columnPlot } from "../charts/plots.js";
import { linear } from "../charts/scales.js";
import { BLUE, GREY, ORANGE, colourAt } from "../colours.js";
import { figure } from "../figure.js";
import { percent, roundPercent, rounded, whole } from "../format.js";
import { controlBar } from "../route.js";
import { distinct, groupBy, most, naturally, sum, totalsBy } from "../rows.js";
import { pickLocus, pickSamples, pickUnit } from "../study.js";

const ISOTYPES = ["IGHM", "IGHG", "IGHA", "IGHD", "IGHE"];

export function repertoireView(study) {
  const [locus, locusMenu] = pickLocus(study);
  const [samples, sampleMenu] = pickSamples(study, locus);
  const [unit, unitMenu] = pickUnit(study);
  const own = (rows) => rows.filter((row) => row.locus === locus && samples.has(row.sample_id));
  const [mutation, levels, isotypes] = [study.mutation, study.mutation_levels, study.isotypes].map(own);
  const byRegion = { id: "mutation-by-region", title: "Mutation by region", column: "region" };
  const bySample = { id: "mutation-by-sample", title: "Mutation in each sample", column: "sample_id" };
  return [
    controlBar(sampleMenu, locusMenu, unitMenu),
    histogram(own(study.cdr3), unit, {
      id: "cdr3-length",
      title: "CDR3 length",
      note: "Without the junction's two anchors.",
      column: "length",
      xTitle: "Residues",
      describe: (length) => `${length} residues`,
    }),
    mutation.length > 0 && [
      histogram(levels, unit, {
        id: "mutation-levels",
        title: "Mutation of V",
        note: "Rounded up, so that 0 means no mutation.",
        column: "percent",
        xTitle: "Percent of bases mutated",
        describe: (level) => (level ? `Over ${level - 1}% and up to ${level}% mutated` : "Unmutated"),
      }),
      mutationFigure(
        mutation,
        distinct(mutation, (row) => row.region),
        byRegion,
      ),
      samples.size > 1 && mutationFigure(mutation, [...samples], bySample),
    ],
    isotypes.length > 0 && [
      isotypeFigure(isotypes, [...samples], unit),
      levels.length > 0 && isotypeMutation(levels, unit),
    ],
  ];
}

function histogram(table, unit, { column, xTitle, describe, ...heading }) {
  const total = sum(table, (row) => row[unit.column]);
  const counts = [
    ...totalsBy(
      table,
      (row) => row[column],
      (row) => row[unit.column],
    ),
  ].filter(([, count]) => count);
  counts.sort(([a], [b]) => a - b);
  const rows = counts.map(([x, count]) => ({ [column]: x, [unit.column]: count, share: count / total }));
  const columns = counts.map(([x, count]) => {
    const tip = `${describe(x)}\n${whole(count)} ${unit.name} (${percent(count / total)})`;
    return { x, y: count / total, tip };
  });
  const draw = (width) => {
    const scale = linear(counts[0][0], Math.max(counts.at(-1)[0], counts[0][0] + 5), whole, {
      count: 8,
      finest: 1,
    });
    // Half a column of room at either end.
    const span = scale.ticks.at(-1) - scale.ticks[0];
    const x = { ...scale, at: (value) => (scale.at(value) * span + 0.6) / (span + 1.2) };
    const y = linear(
      0,
      most(rows, (row) => row.share),
      roundPercent,
    );
    return columnPlot(width, { columns, x, y, xTitle, yTitle: `Share of ${unit.name}` });
  };
  return figure({ ...heading, half: true, rows, draw });
}

function mutationFigure(mutation, names, { column, ...heading }) {
  const key = [
    { name: "replacing", colour: BLUE },
    { name: "silent", colour: ORANGE },
  ];
  const groups = groupBy(mutation, (row) => row[column]);
  const rows = names.map((name) => {
    const total = (kind) => sum(groups.get(name) ?? [], (row) => row[kind]);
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
  return figure({ ...heading, note: "Each sequence counts once.", half: true, rows, draw });
}

/** The five classes always have the same colours. */
function isotypeKey(rows, column) {
  const names = distinct(rows, (row) => row[column])
    .filter(Boolean)
    .sort(naturally);
  const order = [...ISOTYPES, ...names.filter((name) => !ISOTYPES.includes(name))];
  return order.map((name, at) => ({ name, colour: colourAt(at) })).filter(({ name }) => names.includes(name));
}

function isotypeFigure(isotypes, samples, unit) {
  const key = isotypeKey(isotypes, "name");
  const totals = totalsBy(
    isotypes,
    (row) => row.sample_id,
    (row) => row[unit.column],
  );
  const rows = isotypes.map(({ sample_id, name, [unit.column]: count }) => {
    return { sample_id, isotype: name, [unit.column]: count, share: count / totals.get(sample_id) || 0 };
  });
  const bars = samples.map((sample) => ({
    name: sample,
    parts: key.map(({ name, colour }) => {
      const row = rows.find((one) => one.sample_id === sample && one.isotype === name);
      const tip = `${name} in ${sample}\n${rounded(row?.[unit.column])} ${unit.name} (${percent(row?.share)})`;
      return { value: row?.share, colour, tip };
    }),
  }));
  const draw = (width) =>
    barPlot(width, { rows: bars, key, x: linear(0, 1, roundPercent), xTitle: `Share of ${unit.name}` });
  return figure({
    id: "isotypes",
    title: "Isotypes",
    note: "Among those with a constant region.",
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
  const rows = isotypeKey(levels, "isotype").flatMap(({ name: isotype }) => {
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
    note: "The share of V's bases that are mutated.",
    half: true,
    rows,
    draw,
  });
}
