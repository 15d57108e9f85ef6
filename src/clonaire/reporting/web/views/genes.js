// Which germline genes are used, and together with which.

import { barPlot } from "../charts/bars.js";
import { RAMP_HEIGHT, rampLegend } from "../charts/canvas.js";
import { bubblePlot, heatMap } from "../charts/grids.js";
import { linear } from "../charts/scales.js";
import { roundTreePlot, treePlot } from "../charts/trees.js";
import { GREY, ramp } from "../colours.js";
import { controlBar } from "../controls.js";
import { button, html, tag } from "../dom.js";
import { figure } from "../figure.js";
import { counted, fixed, onlyPart, percent, rounded, roundPercent } from "../format.js";
import { MEANINGS } from "../glossary.js";
import { choose, option } from "../route.js";
import { distinct, groupBy, indexBy, largest, most, naturally, sum, totalsBy } from "../rows.js";
import { countsOf, pickLocus, pickSamples, pickUnit } from "../study.js";
import { number, table, text } from "../table.js";

const LEVELS = ["family", "gene", "allele"];
const MOST_NAMES = 80;
const isUnresolved = (name) => name.endsWith("(unresolved)");

export function genesView(study) {
  const [locus, locusMenu] = pickLocus(study);
  const [samples, sampleMenu] = pickSamples(study, locus);
  const [unit, unitMenu] = pickUnit(study);
  const own = (rows) => rows.filter((row) => row.locus === locus && samples.has(row.sample_id));
  const usage = groupBy(own(study.usage), (row) => row.segment);
  const usageOf = (segment) => usage.has(segment) && usageFigure(segment, usage.get(segment), unit);
  const treeOf = (segment) => {
    const tree = study.germline_trees.find((one) => one.locus === locus && one.segment === segment);
    return (
      tree && own(study.placement).length > 0 && germlineFigure(tree, own(study.placement), own(study.totals))
    );
  };
  const subjects = new Set(
    study.samples.filter((row) => samples.has(row.sample_id)).map((row) => row.subject_id),
  );
  return [
    controlBar(sampleMenu, locusMenu, unitMenu),
    html("div", { class: "column" }, pairsFigure(own(study.vj), unit), usageOf("D")),
    html("div", { class: "column" }, usageOf("V")),
    samples.size > 1 && usage.has("V") && usageMap(usage.get("V"), [...samples], unit),
    treeOf("V"),
    html("div", { class: "column" }, usageOf("J")),
    html("div", { class: "column" }, treeOf("J")),
    study.genotype.length > 0 &&
      genotypeTable(study.genotype.filter((row) => row.locus === locus && subjects.has(row.subject_id))),
  ];
}

/** A click goes from all families to the genes of one V family, and on to the alleles of a pair of genes. */
function pairsFigure(pairs, unit) {
  const named = (column) => pairs.some((row) => row[column] === option(column)) && option(column);
  const [family, gene, jGene] = ["v_family", "v_gene", "j_gene"].map(named);
  const level = LEVELS[family ? (gene && jGene ? 2 : 1) : 0];
  const isInside = (row) =>
    level === "allele" ? row.v_gene === gene && row.j_gene === jGene : !family || row.v_family === family;
  const total = sum(pairs, (row) => row[unit.column]);
  const groups = groupBy(pairs.filter(isInside), (row) => `${row[`v_${level}`]}\t${row[`j_${level}`]}`);
  const rows = [...groups.values()]
    .map((group) => [group[0], sum(group, (row) => row[unit.column])])
    .filter(([, count]) => count > 0)
    .map(([row, count]) => ({
      v: row[`v_${level}`],
      j: row[`j_${level}`],
      [unit.column]: count,
      share: count / total,
    }))
    .sort((a, b) => naturally(a.v, b.v) || naturally(a.j, b.j));
  const deeper = { family: ({ v }) => ({ v_family: v }), gene: ({ v, j }) => ({ v_gene: v, j_gene: j }) }[
    level
  ];
  const cells = rows.map((row) => ({
    row: row.v,
    column: row.j,
    value: row.share,
    tip: `${row.v} with ${row.j}\n${rounded(row[unit.column])} ${unit.name} (${percent(row.share)})`,
    open: deeper && (() => choose(deeper(row))),
  }));
  const names = (side) => distinct(rows, (row) => row[side]).sort(naturally);
  const trail = [
    family
      ? button("All families", () => choose({ v_family: null, v_gene: null, j_gene: null }))
      : "All families",
    level === "allele" ? button(family, () => choose({ v_gene: null, j_gene: null })) : family,
    level === "allele" && `${gene} with ${jGene}`,
  ];
  return figure({
    id: "v-by-j",
    title: [
      "V by J, by",
      level,
      level !== "family" && `in ${level === "gene" ? family : `${gene} with ${jGene}`}`,
    ]
      .filter(Boolean)
      .join(" "),
    counts: countsOf(pairs, unit),
    note: [
      `Area is the share of all ${unit.name}; uncertain calls are shared out by probability.`,
      rows.some(({ v, j }) => isUnresolved(v) || isUnresolved(j)) && MEANINGS.unresolved,
      deeper && `Choose a bubble to see its ${LEVELS[LEVELS.indexOf(level) + 1]}s.`,
    ],
    controls: html(
      "ol",
      { class: "trail" },
      trail.filter(Boolean).map((step) => html("li", {}, step)),
    ),
    rows,
    draw: (width) => bubblePlot(width, { rows: names("v"), columns: names("j"), cells, format: percent }),
  });
}

/** The commonest genes in the order of their names, and a note if there are more. */
function commonestGenes(usage, unit) {
  const counts = [
    ...totalsBy(
      usage,
      (row) => row.name,
      (row) => row[unit.column],
    ),
  ].filter(([, count]) => count > 0);
  const shown = largest(counts, ([, count]) => count, MOST_NAMES);
  shown.sort(([a], [b]) => isUnresolved(a) - isUnresolved(b) || naturally(a, b));
  const cut = onlyPart(shown.length, counts.length, "genes", "the commonest");
  return [shown, [cut, shown.some(([name]) => isUnresolved(name)) && MEANINGS.unresolved]];
}

function usageFigure(segment, usage, unit) {
  const [genes, note] = commonestGenes(usage, unit);
  const total = sum(usage, (row) => row[unit.column]);
  const rows = genes.map(([gene, count]) => ({ gene, [unit.column]: count, share: count / total }));
  const bars = rows.map(({ gene, share, [unit.column]: count }) => ({
    name: gene,
    end: percent(share),
    parts: [
      {
        value: share,
        colour: isUnresolved(gene) ? GREY : undefined,
        tip: `${gene}\n${rounded(count)} ${unit.name} (${percent(share)})`,
      },
    ],
  }));
  const x = linear(
    0,
    most(rows, (row) => row.share),
    roundPercent,
  );
  const draw = (width) => barPlot(width, { rows: bars, x, xTitle: `Share of ${unit.name}` });
  return figure({
    id: `${segment.toLowerCase()}-usage`,
    title: `${segment} genes`,
    counts: countsOf(usage, unit),
    note,
    rows,
    draw,
  });
}

function usageMap(usage, samples, unit) {
  const [genes, note] = commonestGenes(usage, unit);
  const names = genes.map(([gene]) => gene);
  const totals = totalsBy(
    usage,
    (row) => row.sample_id,
    (row) => row[unit.column],
  );
  const rows = usage
    .filter((row) => names.includes(row.name) && row[unit.column] > 0)
    .map(({ sample_id, name, [unit.column]: count }) => ({
      sample_id,
      gene: name,
      [unit.column]: count,
      share: count / totals.get(sample_id),
    }));
  const cells = rows.map(({ sample_id, gene, share }) => ({
    row: sample_id,
    column: gene,
    value: share,
    tip: `${gene} in ${sample_id}\n${percent(share)} of ${unit.name}`,
  }));
  const title = `Share of the sample's ${unit.name}`;
  const draw = (width) => heatMap(width, { rows: samples, columns: names, cells, title, format: percent });
  return figure({
    id: "v-usage-by-sample",
    title: "V genes in each sample",
    counts: countsOf(usage, unit),
    note,
    rows,
    draw,
  });
}

function germlineFigure({ segment, nodes }, placement, totals) {
  const sizes = indexBy(totals, (row) => row.sample_id);
  const weighted = (row) => row.support * sizes.get(row.sample_id).sequences;
  const own = placement.filter((row) => row.segment === segment);
  const all = sum(own, weighted);
  const supports = new Map(
    [...totalsBy(own, (row) => row.label, weighted)].map(([name, total]) => [name, total / all]),
  );
  const highest = most([...supports.values()], (support) => support);
  // The square root lets rare alleles show, and the ramp's palest end would hide a thin line.
  const colour = (fraction) => ramp(0.25 + 0.75 * Math.sqrt(fraction));
  const branches = nodes.map(({ label: name, ...node }) => {
    const support = supports.get(name);
    const style = support && {
      stroke: colour(support / highest),
      weight: 1.5 + 3.5 * Math.sqrt(support / highest),
    };
    return { ...node, name, rank: support, tip: `${name}\nmean support ${percent(support)}`, ...style };
  });
  const key = { items: rampLegend("Mean support", "0%", percent(highest), colour), height: RAMP_HEIGHT };
  const isRound = nodes.length > 80;
  return figure({
    id: `${segment.toLowerCase()}-tree`,
    title: `${segment} germline tree`,
    counts: counted(
      sum(totals, (row) => row.sequences),
      "sequence",
    ),
    ignores: ["unit"],
    note: [
      MEANINGS.support,
      "A branch without any is grey.",
      "Support for an inner branch points to an allele that the reference lacks.",
      isRound && "Only the best supported tips are named.",
    ],
    rows: largest([...supports], ([, support]) => support).map(([name, support]) => ({
      label: name,
      support,
    })),
    draw: (width) => (isRound ? roundTreePlot : treePlot)(width, { nodes: branches, key }),
  });
}

function genotypeTable(rows) {
  return table({
    id: "genotype",
    title: "Alleles of each subject",
    note: ["New alleles, which the reference lacked, come first.", MEANINGS.gene_share],
    ignores: ["unit"],
    search: "Search alleles and subjects",
    empty: "There are too few reads to tell.",
    pageSize: 12,
    rows: largest(rows, (row) => row.new),
    columns: [
      text("subject_id", "Subject"),
      text("allele", "Allele", (name, row) => [name, row.new && tag("new")]),
      number("reads", "Sequences"),
      number("unmutated", "Unmutated"),
      number("gene_share", "Share of its gene", percent),
      number("probability", "Mean probability", fixed(3)),
      text("tied_with", "Tied with"),
    ],
  });
}
