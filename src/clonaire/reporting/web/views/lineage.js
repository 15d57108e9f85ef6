// One lineage: its tree, its alignment, its clonotypes and its members.

import { barPlot } from "../charts/bars.js";
import { linear } from "../charts/scales.js";
import { scope } from "../controls.js";
import { card, facts, html } from "../dom.js";
import { figure } from "../figure.js";
import {
  alternatives,
  capital,
  geneOf,
  identity,
  onlyPart,
  percent,
  probability,
  roundPercent,
  whole,
} from "../format.js";
import { groupBy, indexBy, largest, most } from "../rows.js";
import { cautionTags, copiesOf, copyName } from "../study.js";
import { letters, number, table, text } from "../table.js";
import { alignmentFigure } from "./lineage_alignment.js";
import { treeFigure } from "./lineage_tree.js";
import { cellOf, readLink, readsTable } from "./reads.js";

const CHAIN_COLUMNS = [
  "sequence_id",
  "v_call",
  "j_call",
  "c_call",
  "junction_aa",
  "v_identity",
  "productive",
  "flags",
];

export function lineageView(study, lineage) {
  const reads = study.readsOf.get(lineage.clone_id) ?? [];
  const sizes = study.sizesOf.get(lineage.clone_id) ?? [];
  return [
    scope("id", `Lineage ${lineage.clone_id}`),
    lineageCard(study, lineage),
    study.nodesOf.has(lineage.clone_id) && treeFigure(study, lineage, reads),
    alignmentFigure(study, lineage, reads),
    clonotypesTable(study, lineage),
    sizesFigure(study, lineage, sizes),
    (reads.some((read) => read.cell_id) ? cellsTable : sequencesTable)(study, lineage, reads),
  ];
}

function lineageCard(study, lineage) {
  const call = (segment) => {
    const [name, chance] = [lineage[`${segment}_call`], lineage[`${segment}_probability`]];
    return (
      name && [alternatives(name), chance != null && html("small", {}, ` probability ${probability(chance)}`)]
    );
  };
  const code = (sequence) => sequence && html("code", {}, sequence);
  const isTCell = study.t_cell_loci.includes(lineage.locus);
  const lacksTree = !isTCell && !study.nodesOf.has(lineage.clone_id) && lineage.sequences > 2;
  const hint = ["It has no tree here. To build one: ", code("clonaire trees TABLE --clone ID -o FOLDER")];
  return card(
    { id: "lineage", title: `${isTCell ? "Clonotype" : "Lineage"} ${lineage.clone_id}` },
    facts([
      ["Subject", lineage.subject_id],
      [capital(copyName(study)), whole(lineage.copies)],
      ["Sequences", lineage.sequences !== lineage.copies && whole(lineage.sequences)],
      ["V", call("v")],
      ["D", call("d")],
      ["J", call("j")],
      ["V mutated", percent(lineage.mutation)],
      ["Productive", lineage.productive === false && "No"],
      ["Junction of the commonest DNA", code(lineage.junction_aa)],
      ["Ancestor's junction", code(lineage.ancestor_junction_aa)],
      [isTCell ? "Constant region" : "Isotypes", lineage.isotypes?.replaceAll(",", ", ")],
      [
        "Light V and J",
        lineage.light_v_call &&
          `${alternatives(lineage.light_v_call)}, ${alternatives(lineage.light_j_call)}`,
      ],
      ["Light junction", code(lineage.light_junction_aa)],
      ["Light chains that agree", percent(lineage.light_agreement)],
    ]),
    lacksTree && html("p", { class: "note" }, hint),
  );
}

function sequencesTable(study, lineage, reads) {
  const note = onlyPart(reads.length, lineage.sequences, "sequences", "those in the figures above");
  return readsTable(study, reads, { id: "members", title: "Sequences", pageSize: 10, note });
}

/** A row for each cell. Where a cell has two chains of a kind, the row describes the first, and links to both. */
function cellsTable(study, lineage, reads) {
  const isHeavy = (read) => study.heavy_loci.includes(read.locus);
  const cells = groupBy(
    reads.toSorted((a, b) => isHeavy(b) - isHeavy(a)),
    cellOf,
  );
  const rows = [...cells.values()].map((chains) => {
    const ranked = largest(chains, (read) => read.productive !== false);
    const [heavy, light] = [ranked.find(isHeavy), ranked.find((read) => !isHeavy(read))];
    const columns = (prefix, read) => CHAIN_COLUMNS.map((key) => [prefix + key, read?.[key] ?? null]);
    const [{ row, sample_id, cell_id, sequence_id }] = chains;
    const names = { row, sample_id, cell_id: cell_id ?? sequence_id, chains: chains.length };
    return { ...names, ...Object.fromEntries([...columns("", heavy), ...columns("light_", light)]) };
  });
  const links = (_, cell) =>
    cells
      .get(cellOf(reads.find(({ row }) => row === cell.row)))
      .map((read) => html("div", {}, readLink(read, read.locus), cautionTags(read)));
  return table({
    id: "members",
    title: "Cells",
    note: [
      onlyPart(rows.length, lineage.copies, "cells", "those in the figures above"),
      "Choose a chain to open it.",
    ],
    pageSize: 10,
    rows,
    columns: [
      text("cell_id", "Cell"),
      study.samples.length > 1 && text("sample_id", "Sample"),
      text("chains", "Chains", links),
      text("v_call", "V", geneOf),
      number("v_identity", "Identity", identity),
      text("c_call", "C", geneOf),
      letters("junction_aa", "Junction"),
      text("light_v_call", "Light V", geneOf),
      number("light_v_identity", "Light identity", identity),
      letters("light_junction_aa", "Light junction"),
    ],
  });
}

function clonotypesTable(study, { clone_id }) {
  const own = study.clonotypesOf.get(clone_id) ?? [];
  return table({
    id: "clonotypes",
    title: "Clonotypes",
    note: [
      onlyPart(own.length, own[0]?.clonotypes, "clonotypes", "the largest"),
      "A clonotype is one junction protein.",
    ],
    empty: "The table has no junction proteins.",
    half: true,
    pageSize: 10,
    rows: own.map(({ clonotypes, ...row }) => row),
    columns: [
      letters("junction_aa", "Junction"),
      number("copies", capital(copyName(study))),
      number("share", "Share", percent),
    ],
  });
}

function sizesFigure(study, lineage, sizes) {
  const own = indexBy(sizes, (row) => row.sample_id);
  const rows = study.samples
    .filter((row) => row.subject_id === lineage.subject_id || own.has(row.sample_id))
    .map(({ sample_id, timepoint }) => ({
      sample_id,
      timepoint,
      copies: 0,
      share: 0,
      ...own.get(sample_id),
      clone_id: lineage.clone_id,
    }));
  const bars = rows.map(({ sample_id, copies, share }) => ({
    name: sample_id,
    end: whole(copies),
    parts: [{ value: share, tip: `${sample_id}\n${copiesOf(study, copies)} (${percent(share)})` }],
  }));
  const x = linear(
    0,
    most(rows, (row) => row.share),
    roundPercent,
    { count: 4 },
  );
  const draw = (width) => barPlot(width, { rows: bars, x, xTitle: "Share of the sample" });
  return figure({
    id: "sizes",
    title: "In each sample",
    counts: copiesOf(study, lineage.copies),
    note: `Its ${copyName(study)} are on the right.`,
    half: true,
    rows,
    draw,
  });
}
