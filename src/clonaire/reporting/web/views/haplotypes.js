// The alleles of each of a subject's two chromosomes, and the genes that they lack.

import { controlBar, picker } from "../controls.js";
import { tag } from "../dom.js";
import { probability, whole } from "../format.js";
import { distinct, groupBy, most, naturally, sum } from "../rows.js";
import { pickSubject } from "../study.js";
import { number, table, text } from "../table.js";

export function haplotypesView(study) {
  const [subject, subjectMenu] = pickSubject(
    study,
    distinct(study.haplotype, (row) => row.subject_id),
  );
  const ofSubject = study.haplotype.filter((row) => row.subject_id === subject);
  const [locus, locusMenu] = picker(
    "locus",
    "Locus",
    distinct(ofSubject, (row) => row.locus),
  );
  const calls = ofSubject.filter((row) => row.locus === locus);
  const anchors = distinct(calls, (row) => row.anchor).sort(naturally);
  const rows = [...groupBy(calls, (row) => row.gene)].map(([gene, own]) => {
    const [first, second] = anchors.map((anchor) => own.filter((row) => row.anchor === anchor));
    return {
      gene,
      first: allelesOnChromosome(first),
      second: allelesOnChromosome(second),
      lineages: lineagesOnChromosomes(first, second),
      probability: -most(own, (row) => -row.probability, -1),
    };
  });
  const shown = (names) => (names === "deleted" ? tag(names, "warm") : names);
  const isV = (row) => calls.find((call) => call.gene === row.gene).segment === "V";
  return [
    controlBar(subjectMenu, locusMenu),
    table({
      id: "haplotype",
      title: anchors[0] ? "Alleles on each chromosome" : "Genes that both chromosomes lack",
      note: [
        anchors[0]
          ? "A rearrangement joins genes of one chromosome, so the subject's two alleles of a J gene tell them apart. An empty cell had too few lineages for a call."
          : "No J gene tells this subject's two chromosomes apart, so alleles cannot be put on them.",
        "A gene that is there but is never used looks deleted too.",
      ],
      search: "Gene, or deleted",
      pageSize: 100,
      rows: rows.sort((a, b) => isV(b) - isV(a) || naturally(a.gene, b.gene)),
      columns: [
        text("gene", "Gene"),
        text("first", anchors[0] ? `With ${anchors[0]}` : "Both chromosomes", shown),
        text("second", `With ${anchors[1]}`, shown),
        text("lineages", "Lineages"),
        number("probability", "Probability", probability),
      ],
    }),
  ];
}

function allelesOnChromosome(calls = []) {
  const short = ({ gene, allele }) => allele.replaceAll(gene, "").replaceAll(",", " or ");
  return calls.map(short).join(", ") || null;
}

/** Such as "83 and 117". A row with a call on one chromosome knows the other's count too. */
function lineagesOnChromosomes(first, second = []) {
  const count = (own, other) =>
    own.length ? sum(own, (call) => call.lineages) : sum(other, (call) => call.lineages_other);
  const counts = [count(first, second), count(second, first)];
  return counts[0] + counts[1] ? counts.map(whole).join(" and ") : null;
}
