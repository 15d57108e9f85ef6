// The tree of a lineage.

import { legend } from "../charts/canvas.js";
import { treePlot } from "../charts/trees.js";
import { colourAt, GREY, INK, isotypeKey, MUTED } from "../colours.js";
import { controlBar, picker } from "../controls.js";
import { figure } from "../figure.js";
import { capital, counted, onlyPart } from "../format.js";
import { distinct, indexBy, most, sum } from "../rows.js";
import { cautions, copiesOf, copyName } from "../study.js";
import { openRead } from "./reads.js";

const TRAITS = new Map([
  ["sample", (read) => read.sample_id],
  ["isotype", ({ c_call }) => c_call && (/^IGH[ADEGM]/i.exec(c_call)?.[0] ?? c_call.split(",")[0])],
]);

function nodeTip(study, node, read) {
  if (node.parent_id == null) return "Unmutated ancestor";
  const spaced = (list) => list.replaceAll(",", " ");
  const lines = [
    node.observed ? node.node_id : "Inferred",
    read &&
      [read.sample_id, read.c_call, copiesOf(study, node.copies), ...cautions(read)]
        .filter(Boolean)
        .join(", "),
    `${counted(node.changes, "mutation")} on its branch`,
    node.replacements && `Replaced: ${spaced(node.replacements)}`,
    node.light_replacements && `In the light chain: ${spaced(node.light_replacements)}`,
  ];
  return lines.filter(Boolean).join("\n");
}

/** A sample has one colour in all the trees of its subject. */
function sampleKey(study, { subject_id }, names) {
  const own = study.samples.filter((row) => row.subject_id === subject_id);
  return own
    .map((row, at) => ({ name: row.sample_id, colour: colourAt(at) }))
    .filter(({ name }) => names.includes(name));
}

export function treeFigure(study, lineage, reads) {
  const rows = study.nodesOf.get(lineage.clone_id);
  const readById = indexBy(reads, (read) => read.sequence_id);
  const members = rows.map((row) => readById.get(row.node_id)).filter(Boolean);
  const valuesOf = (name) => distinct(members, TRAITS.get(name)).filter(Boolean);
  const telling = [...TRAITS.keys()].filter((name) => valuesOf(name).length > 1);
  const [trait = "sample", traitMenu] = picker("colour", "Colour by", telling, capital);
  const colours =
    trait === "sample" ? sampleKey(study, lineage, valuesOf(trait)) : isotypeKey(valuesOf(trait));
  const places = new Map(rows.map((row, place) => [row.node_id, place]));
  const biggest = most(rows, (row) => row.copies, 10);
  const nodes = rows.map((row, place) => {
    const read = readById.get(row.node_id);
    const r = 4 + 5 * Math.sqrt(Math.max(row.copies - 1, 0) / biggest);
    const fill = colours.find(({ name }) => read && name === TRAITS.get(trait)(read))?.colour ?? GREY;
    const inferred = place
      ? { r: 3.5, fill: "#fff", stroke: MUTED, "stroke-width": 1.5 }
      : { r: 5, fill: INK };
    return {
      parent: places.get(row.parent_id),
      length: row.length,
      name: row.observed && (read?.cell_id ?? row.node_id),
      dot: row.observed && place ? { r, fill, stroke: "#fff", "stroke-width": 0.5 } : inferred,
      tip: nodeTip(study, row, read),
      open: read && openRead(read),
    };
  });
  const key = [{ name: "ancestor", colour: INK }, ...colours];
  const [drawn, { sequences, is_sketch }] = [
    sum(rows, (row) => row.sequences),
    study.treeById.get(lineage.clone_id),
  ];
  const thing = study.has_cells ? "cell" : "sequence";
  return figure({
    id: "tree",
    title: "Tree",
    counts: counted(drawn, thing),
    note: [
      onlyPart(
        drawn,
        sequences,
        `${thing}s`,
        is_sketch ? "those under the first germline of the alignment" : "the folder trees/ has all",
      ),
      is_sketch &&
        `This is a quick tree by parsimony, of the ${lineage.locus} chains. For one by maximum likelihood, run: clonaire trees TABLE --clone ID -o FOLDER.`,
      `Identical sequences are one dot, in the colour of one of them; it grows with their ${copyName(study)}.`,
      "Hollow dots are inferred.",
    ],
    controls: controlBar(traitMenu),
    rows,
    draw: (width) => treePlot(width, { nodes, key: legend(key, width) }),
  });
}
