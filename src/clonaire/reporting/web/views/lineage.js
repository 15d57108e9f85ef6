// One lineage: its tree, its alignment and its clonotypes.

import { alignmentPlot } from "../charts/alignment.js";
import { barPlot } from "../charts/bars.js";
import { legend } from "../charts/canvas.js";
import { linear } from "../charts/scales.js";
import { treePlot } from "../charts/trees.js";
import { colourAt, GREY, INK } from "../colours.js";
import { controlBar, picker, scope } from "../controls.js";
import { card, facts, html } from "../dom.js";
import { figure } from "../figure.js";
import { alternatives, capital, counted, fixed, onlyPart, percent, roundPercent, whole } from "../format.js";
import { distinct, indexBy, most, naturally, sum } from "../rows.js";
import { alignedColumns, isBase, junctionColumn, translate } from "../sequences.js";
import { copiesOf, copyName } from "../study.js";
import { letters, number, table } from "../table.js";
import { openRead, readsTable } from "./reads.js";

export function lineageView(study, lineage) {
  const reads = study.readsOf.get(lineage.clone_id) ?? [];
  const sizes = study.sizesOf.get(lineage.clone_id) ?? [];
  return [
    scope("id", `Lineage ${lineage.clone_id}`),
    lineageCard(study, lineage),
    study.nodesOf.has(lineage.clone_id) && treeFigure(study, lineage, reads),
    alignmentFigure(lineage, reads),
    clonotypesTable(study, lineage),
    sizesFigure(study, lineage, sizes),
    readsTable(study, reads, {
      id: "members",
      title: "Sequences",
      pageSize: 10,
      note: onlyPart(reads.length, lineage.sequences, "sequences", "those in the figures above"),
    }),
  ];
}

function lineageCard(study, lineage) {
  const call = (segment) => {
    const [name, chance] = [lineage[`${segment}_call`], lineage[`${segment}_probability`]];
    return name && [alternatives(name), chance != null && html("small", {}, ` p = ${fixed(2)(chance)}`)];
  };
  const code = (sequence) => sequence && html("code", {}, sequence);
  const hint = ["It has no tree here. To build one: ", code("clonaire trees TABLE --clone ID -o FOLDER")];
  return card(
    { id: "lineage", title: `Lineage ${lineage.clone_id}` },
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
      ["Isotypes", lineage.isotypes?.replaceAll(",", ", ")],
      [
        "Light V and J",
        lineage.light_v_call &&
          `${alternatives(lineage.light_v_call)}, ${alternatives(lineage.light_j_call)}`,
      ],
      ["Light junction", code(lineage.light_junction_aa)],
      ["Light chains that agree", percent(lineage.light_agreement)],
    ]),
    !study.nodesOf.has(lineage.clone_id) && lineage.sequences > 2 && html("p", { class: "note" }, hint),
  );
}

function nodeTip(study, node, read) {
  if (node.parent_id == null) return "Unmutated ancestor";
  const spaced = (list) => list.replaceAll(",", " ");
  const lines = [
    node.observed ? node.node_id : "Inferred",
    read && [read.sample_id, read.c_call, copiesOf(study, node.copies)].filter(Boolean).join(", "),
    `${counted(node.mutations?.split(",").length ?? 0, "mutation")} on its branch`,
    node.replacements && `Replaced: ${spaced(node.replacements)}`,
    node.light_replacements && `In the light chain: ${spaced(node.light_replacements)}`,
  ];
  return lines.filter(Boolean).join("\n");
}

function treeFigure(study, lineage, reads) {
  const rows = study.nodesOf.get(lineage.clone_id);
  const readById = indexBy(reads, (read) => read.sequence_id);
  const traits = new Map([
    ["sample", (read) => read.sample_id],
    [
      "isotype",
      (read) => read.c_call && (/^IGH[ADEGM]/i.exec(read.c_call)?.[0] ?? read.c_call.split(",")[0]),
    ],
  ]);
  const members = rows.map((row) => readById.get(row.node_id)).filter(Boolean);
  const valuesOf = (name) => distinct(members, traits.get(name)).filter(Boolean).sort(naturally);
  const telling = [...traits.keys()].filter((name) => valuesOf(name).length > 1);
  const [trait = "sample", menu] = picker("colour", "Colour by", telling, capital);
  const values = valuesOf(trait);
  const places = new Map(rows.map((row, place) => [row.node_id, place]));
  const biggest = most(rows, (row) => row.copies, 10);
  const smallest = rows.length > 90 ? 2.5 : 4;
  const nodes = rows.map((row, place) => {
    const read = readById.get(row.node_id);
    const r = smallest + 5 * Math.sqrt(Math.max(row.copies - 1, 0) / biggest);
    const fill = read ? colourAt(values.indexOf(traits.get(trait)(read))) : GREY;
    const inferred = place ? { r: smallest / 2, fill: "#fff", stroke: "#8b96a1" } : { r: 5, fill: INK };
    return {
      parent: places.get(row.parent_id),
      length: row.length,
      name: row.observed && row.node_id,
      dot: row.observed && place ? { r, fill, stroke: "#fff", "stroke-width": 0.5 } : inferred,
      tip: nodeTip(study, row, read),
      open: read && openRead(read),
    };
  });
  const key = [
    { name: "ancestor", colour: INK },
    ...values.map((name, at) => ({ name, colour: colourAt(at) })),
  ];
  const [drawn, { sequences }] = [sum(rows, (row) => row.sequences), study.treeById.get(lineage.clone_id)];
  return figure({
    id: "tree",
    title: "Tree",
    counts: counted(drawn, study.has_cells ? "cell" : "sequence"),
    note: [
      onlyPart(drawn, sequences, "sequences", "the folder trees/ has all"),
      `Identical sequences are one dot, in the colour of one of them; it grows with their ${copyName(study)}.`,
      "Hollow dots are inferred.",
    ],
    controls: controlBar(menu),
    rows,
    draw: (width) => treePlot(width, { nodes, key: legend(key, width) }),
  });
}

/** The germline and some reads, as texts of one length that start with a whole codon, and their regions. */
function lineUp(reads, ancestralJunction) {
  const [first] = reads;
  const anchor = junctionColumn(first);
  const germline = [...(first.germline_alignment_d_mask ?? first.germline_alignment)];
  germline.splice(anchor, ancestralJunction?.length ?? 0, ...(ancestralJunction ?? ""));
  const kept = [...germline.keys()].filter((column) => germline[column] !== "." && column >= anchor % 3);
  kept.length -= kept.length % 3;
  const regions = indexBy(alignedColumns(first), ({ column }) => column);
  const laid = reads.map((read) => {
    const shift = junctionColumn(read) - anchor;
    return kept.map((column) => read.sequence_alignment[column + shift]?.replace(".", " ") ?? " ").join("");
  });
  const band = kept.map((column) => regions.get(column)?.region);
  return { band, texts: [kept.map((column) => germline[column]).join(""), ...laid] };
}

function alignmentFigure(lineage, members) {
  const heading = { id: "alignment", title: "Alignment" };
  const usable = members.filter(
    (read) => read.is_picked && read.germline_alignment && junctionColumn(read) >= 0,
  );
  const [locus, locusMenu] = picker("chain", "Chain", distinct(usable, (read) => read.locus).sort());
  const reads = usable.filter((read) => read.locus === locus);
  const ancestralJunction = locus === lineage.locus ? lineage.ancestor_junction : null;
  if (!reads.length)
    return figure({ ...heading, rows: [], empty: "The table has no alignment for this lineage." });
  const [kind, menu] = picker("letters", "Letters", ["protein", "DNA"], capital);
  const { band, texts } = lineUp(reads, ancestralJunction);
  const isProtein = kind === "protein";
  const [reference, ...others] = isProtein ? texts.map((bases) => bases.replace(/.../g, translate)) : texts;
  const regions = isProtein ? band.filter((_, at) => at % 3 === 1) : band;
  const isKnown = (letter) => (isProtein ? !"X ".includes(letter) : isBase(letter) || letter === "-");
  const name = ancestralJunction ? "ancestor" : "germline";
  const lines = reads.map(({ sequence_id: id }, row) => ({
    name: id,
    cells: [...others[row]].map((letter, at) => {
      if (!isKnown(letter) || !isKnown(reference[at])) return { letter };
      return letter === reference[at]
        ? { letter: "·" }
        : { letter, tip: `${id}\n${regions[at] ?? ""} ${reference[at]} to ${letter}` };
    }),
  }));
  const top = [
    ...(regions.some(Boolean) ? [{ name: "", band: regions }] : []),
    { name, cells: [...reference].map((letter) => ({ letter })) },
  ];
  return figure({
    ...heading,
    counts: counted(reads.length, "sequence"),
    note: [
      onlyPart(reads.length, lineage.sequences, "members", "those with most copies, and ties by lot"),
      `A dot is the ${name}'s letter. Insertions are left out.`,
    ],
    controls: controlBar(menu, locusMenu),
    rows: [name, ...reads.map((read) => read.sequence_id)].map((id, at) => {
      return { sequence_id: id, alignment: (at ? others[at - 1] : reference).replaceAll(" ", ".") };
    }),
    draw: (width) => alignmentPlot(width, { rows: [...top, ...lines], length: reference.length }),
  });
}

function clonotypesTable(study, { clone_id }) {
  const own = study.clonotypes.filter((row) => row.clone_id === clone_id);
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
