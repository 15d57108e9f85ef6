// The members of a lineage letter by letter, under the germline that they descend from.

import { alignmentPlot } from "../charts/alignment.js";
import { stacked } from "../charts/canvas.js";
import { controlBar, picker } from "../controls.js";
import { figure } from "../figure.js";
import { capital, counted, geneOf, onlyPart } from "../format.js";
import { distinct, groupBy } from "../rows.js";

const LETTERS = {
  protein: { text: "protein", total: "replacements", perCodon: 1, known: /[^X.]/ },
  DNA: { text: "bases", total: "mutations", perCodon: 3, known: /[ACGT-]/ },
};

export function alignmentFigure(study, lineage, reads) {
  const heading = { id: "alignment", title: "Alignment" };
  const usable = reads.filter((read) => study.alignedByRow.has(read.row));
  const loci = distinct(usable, (read) => read.locus).sort(
    (a, b) => (b === lineage.locus) - (a === lineage.locus),
  );
  if (!loci.length)
    return figure({ ...heading, rows: [], empty: "The table has no alignment for this lineage." });
  const [locus, locusMenu] = picker("chain", "Chain", loci);
  const [kind, kindMenu] = picker("letters", "Letters", Object.keys(LETTERS), capital);
  const members = usable
    .filter((read) => read.locus === locus)
    .map(({ row, sequence_id, cell_id }) => ({ sequence_id, cell_id, ...study.alignedByRow.get(row) }));
  const blocks = [...groupBy(members, (member) => member.block)]
    .map(([block, own]) => layBlock(study, study.blocks[block], own, LETTERS[kind]))
    .sort((a, b) => b.isAncestor - a.isAncestor || b.saved.length - a.saved.length);
  const shown = usable.filter((read) => read.locus === lineage.locus).length;
  const above = blocks.every(({ isAncestor }) => isAncestor) ? "ancestor" : "germline";
  return figure({
    ...heading,
    counts: counted(members.length, "sequence"),
    note: [
      onlyPart(shown, lineage.sequences, "members", "those with most copies, and ties by lot"),
      reads.some(({ flags }) => flags?.includes("chimera")) && "Chimeras are left out.",
      `A dot is the ${above}'s letter, and insertions are left out.`,
      `Positions are IMGT's codons. Each member's ${LETTERS[kind].total} are added up at its end.`,
      blocks.length > 1 && "Chains that have another germline stand under their own.",
    ],
    controls: controlBar(kindMenu, locusMenu),
    rows: blocks.flatMap(({ saved }) => saved),
    draw: (width) => stacked(blocks.map((block) => alignmentPlot(width, block))),
  });
}

/** The lines of one block, without the columns of IMGT's gaps, and its rows for a saved table. */
function layBlock(study, block, members, { text, total, perCodon, known }) {
  const germline = block[text];
  const columns = [...Array(block.protein.length * perCodon).keys()].filter((at) => germline[at] !== ".");
  const [codons, regions] = ["codons", "regions"].map((key) => {
    const values = study.numberings[block.numbering][key].split(",");
    return columns.map((at) => values[Math.floor(at / perCodon)] ?? "");
  });
  const lettersOf = (one) => columns.map((at) => one[text][at] ?? ".");
  const reference = lettersOf(block);
  const cell = (member) => (letter, at) => {
    if (!known.test(letter) || !known.test(reference[at])) return { letter: letter.replace(".", " ") };
    if (letter === reference[at]) return { letter: "·" };
    const place = [regions[at], codons[at] && `codon ${codons[at]}`].filter(Boolean).join(", ");
    return { letter, tip: `${member.sequence_id}\n${place}: ${reference[at]} to ${letter}` };
  };
  const name = block.is_ancestor ? "ancestor" : `germline ${geneOf(block.v_call) ?? ""}`;
  const isMarked = (codon, at) => /^\d*0$/.test(codon) && codon !== codons[at - 1];
  const saved = (one, id) => ({ sequence_id: id, alignment: lettersOf(one).join(""), [total]: one[total] });
  return {
    isAncestor: block.is_ancestor,
    length: columns.length,
    rows: [
      { name: "", band: regions },
      { name: "", ruler: codons.map((codon, at) => isMarked(codon, at) && codon) },
      { name, cells: reference.map((letter) => ({ letter })) },
      ...members.map((member) => ({
        name: member.cell_id ?? member.sequence_id,
        cells: lettersOf(member).map(cell(member)),
        end: String(member[total]),
      })),
    ],
    saved: [saved(block, name), ...members.map((member) => saved(member, member.sequence_id))],
  };
}
