// How a sample is spread over its lineages, and how samples compare.

import { circlePlot } from "../charts/circles.js";
import { columnPlot, linePlot } from "../charts/plots.js";
import { linear, logarithmic } from "../charts/scales.js";
import { BLUE, GREY, MUTED } from "../colours.js";
import { controlBar } from "../controls.js";
import { facts, html } from "../dom.js";
import { figure } from "../figure.js";
import { capital, counted, fixed, geneOf, onlyPart, percent, roundPercent, whole } from "../format.js";
import { MEANINGS } from "../glossary.js";
import { choose } from "../route.js";
import { groupBy, largest, most, sum } from "../rows.js";
import {
  copiesOf,
  copyName,
  lineageName,
  openLineage,
  pickLineageLocus,
  pickSample,
  samplesWith,
} from "../study.js";
import { diversityFigure, overlapFigure } from "./diversity.js";

export function clonalityView(study) {
  const [locus, locusMenu] = pickLineageLocus(study, study.abundance);
  const own = (rows) => rows.filter((row) => row.locus === locus);
  const abundance = groupBy(own(study.abundance), (row) => row.sample_id);
  const samples = samplesWith(study, locus).filter((name) => abundance.has(name));
  const [sample, sampleMenu] = pickSample(study, samples);
  const sizes = abundance.get(sample) ?? [];
  const [count, copies] = [sum(sizes, (row) => row.lineages), sum(sizes, (row) => row.lineages * row.copies)];
  const top = largest(
    study.sizes.filter((row) => row.sample_id === sample),
    (row) => row.copies,
  )
    .map((size) => ({ ...study.lineageById.get(size.clone_id), mutation: null, ...size }))
    .filter((row) => row.locus === locus);
  const observed = (name) =>
    own(study.diversity).find((row) => row.sample_id === sample && row.measure === name)?.observed;
  const tiles = [
    [capital(copyName(study)), whole(copies)],
    ["Lineages", whole(count)],
    ["Largest lineage", percent(sizes[0]?.copies / copies)],
    ["Effective lineages", fixed(1)(observed("shannon"))],
    ["Gini's index", fixed(3)(observed("gini"))],
  ];
  const counts = `${copiesOf(study, copies)} in ${counted(count, "lineage")}`;
  const curves = { study, sample, abundance, counts };
  return [
    controlBar(sampleMenu, locusMenu),
    facts(tiles, "tiles"),
    html("p", { class: "note" }, `${MEANINGS.shannon} ${MEANINGS.gini}`),
    circlesFigure(study, top.slice(0, 20), count, counts),
    hundredFigure(study, top.slice(0, 100), count, counts),
    rankFigure(curves),
    lorenzFigure(curves),
    samples.length > 1 && [
      html("h2", { class: "part" }, "Between samples"),
      diversityFigure(study, own(study.diversity), samples),
      own(study.overlap).length > 0 && overlapFigure(study, own(study.overlap), samples),
    ],
  ];
}

function rankedRows(top) {
  return top.map(({ clone_id, v_call, j_call, junction_aa, mutation, copies, share }, at) => {
    return { rank: at + 1, clone_id, v_call, j_call, junction_aa, mutation, copies, share };
  });
}

function sizeTip(study, row) {
  return `${lineageName(row)}\n${copiesOf(study, row.copies)} (${percent(row.share)})`;
}

function circlesFigure(study, top, count, counts) {
  const highest = most(top, (row) => row.mutation, 0.05);
  const items = top.map((row) => ({
    value: row.copies,
    shade: row.mutation == null ? 0.3 : row.mutation / highest,
    lines: [percent(row.share), geneOf(row.v_call) ?? ""],
    tip: sizeTip(study, row) + (row.mutation == null ? "" : `\n${percent(row.mutation)} of V mutated`),
    open: openLineage(row.clone_id),
  }));
  const shading = top.some((row) => row.mutation != null) && [
    "V mutated in this sample",
    "0%",
    percent(highest),
  ];
  return figure({
    id: "largest",
    title: "Largest lineages",
    counts,
    note: [
      onlyPart(top.length, count, "lineages", "the largest"),
      "Area is the share of the sample. Choose one to open it.",
    ],
    half: true,
    rows: rankedRows(top),
    draw: (width) => circlePlot(width, { items, shading }),
  });
}

function hundredFigure(study, top, count, counts) {
  const columns = top.map((row, at) => ({
    x: at + 1,
    y: row.share,
    tip: sizeTip(study, row),
    open: openLineage(row.clone_id),
  }));
  const ticks = [
    1,
    ...linear(0, top.length, whole, { finest: 1 }).ticks.filter((tick) => tick > 1 && tick <= top.length),
  ];
  const x = { at: (rank) => (rank - 0.5) / top.length, ticks, format: whole };
  const y = linear(0, top[0]?.share, roundPercent);
  const held = `They hold ${percent(sum(top, (row) => row.share))} of the sample.`;
  return figure({
    id: "top-hundred",
    title: "The top hundred",
    counts,
    note: top.length < count && [onlyPart(top.length, count, "lineages", "the largest"), held],
    half: true,
    rows: rankedRows(top),
    draw: (width) =>
      columnPlot(width, {
        columns,
        x,
        y,
        height: 290,
        xTitle: "Rank",
        yTitle: `Share of ${copyName(study)}`,
      }),
  });
}

/** The chosen sample over the others. `points` turns a sample's sizes into its line. */
function sampleLines({ sample, abundance }, points) {
  const others = [...abundance.keys()].filter((name) => name !== sample);
  const faint = others.map((name) => {
    const line = points(abundance.get(name)).map(({ x, y }) => ({ x, y }));
    return {
      name,
      points: line,
      colour: GREY,
      faint: true,
      open: () => choose({ sample: name, subject: null }),
    };
  });
  const key = others.length
    ? [
        { name: sample, colour: BLUE },
        { name: "other samples", colour: GREY },
      ]
    : [];
  return {
    series: [...faint, { name: sample, colour: BLUE, points: points(abundance.get(sample) ?? []) }],
    key,
  };
}

function rankFigure(curves) {
  const steps = (sizes) => {
    let rank = 0;
    return sizes.map(({ sample_id, copies, lineages }) => {
      rank += lineages;
      return { sample_id, first_rank: rank - lineages + 1, last_rank: rank, copies };
    });
  };
  const rows = [...curves.abundance.values()].flatMap(steps);
  const points = (sizes) =>
    steps(sizes).flatMap(({ first_rank, last_rank, copies }) => [
      {
        x: first_rank,
        y: copies,
        tip: first_rank <= 10 && `Rank ${first_rank}\n${copiesOf(curves.study, copies)}`,
      },
      { x: last_rank, y: copies },
    ]);
  const [x, y] = ["last_rank", "copies"].map((column) =>
    logarithmic(
      1,
      most(rows, (row) => row[column], 1),
    ),
  );
  const axes = { x, y, xTitle: "Rank", yTitle: capital(copyName(curves.study)) };
  const draw = (width) => linePlot(width, { ...sampleLines(curves, points), ...axes });
  return figure({
    id: "rank-abundance",
    title: "Rank against abundance",
    counts: curves.counts,
    note: "All lineages, on logarithmic axes.",
    half: true,
    rows,
    draw,
  });
}

function lorenzFigure(curves) {
  const corners = (sizes) => {
    const [count, total] = [
      sum(sizes, (row) => row.lineages),
      sum(sizes, (row) => row.lineages * row.copies),
    ];
    let [lineages, copies] = [0, 0];
    return [...sizes].reverse().map((row) => {
      lineages += row.lineages;
      copies += row.lineages * row.copies;
      return { sample_id: row.sample_id, lineages_share: lineages / count, copies_share: copies / total };
    });
  };
  const points = (sizes) => [
    { x: 0, y: 0 },
    ...corners(sizes).map((row) => ({ x: row.lineages_share, y: row.copies_share })),
  ];
  const { series, key } = sampleLines(curves, points);
  const even = {
    colour: MUTED,
    faint: true,
    dashed: true,
    points: [0, 1].map((end) => ({ x: end, y: end })),
  };
  const scale = linear(0, 1, roundPercent);
  const axes = {
    x: scale,
    y: scale,
    xTitle: "Lineages, smallest first",
    yTitle: `Share of ${copyName(curves.study)}`,
  };
  return figure({
    id: "lorenz",
    title: "Lorenz curve",
    counts: curves.counts,
    note: "Lineages of equal size would follow the dashed line.",
    half: true,
    rows: [...curves.abundance.values()].flatMap(corners),
    draw: (width) => linePlot(width, { series: [even, ...series], key, ...axes }),
  });
}
