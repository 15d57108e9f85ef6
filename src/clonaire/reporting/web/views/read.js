// One read: its alignment and its alternatives. `explain` adds the evidence between them.

import { alignmentPlot } from "../charts/alignment.js";
import { barPlot } from "../charts/bars.js";
import { linear } from "../charts/scales.js";
import { BLUE, GREY, ORANGE } from "../colours.js";
import { scope } from "../controls.js";
import { card, facts, html, notice, tag } from "../dom.js";
import { figure } from "../figure.js";
import {
  alternatives,
  capital,
  counted,
  identity,
  probability,
  rounded,
  signed,
  supports,
  whole,
} from "../format.js";
import { groupBy } from "../rows.js";
import { saveButton } from "../save.js";
import { alignedColumns, hasImgtGaps, isBase } from "../sequences.js";
import { letters, number, table, text } from "../table.js";

const DOUBTFUL = 0.5; // Below this, a call is more likely wrong than right.
const FAULTS = { stop_codon: "stop codon", v_frameshift: "frameshift in V", j_frameshift: "frameshift in J" };

export function readView(read, { lineage, partners, notes = [], candidates = [], sites = [] }) {
  return [
    scope("id", `Read ${read.sequence_id}`),
    notes.map((note) => notice(note)),
    readCard(read, lineage, partners),
    read.sequence_alignment && readAlignment(read),
    alternativesFigure(read),
    candidates.length > 0 && candidatesTable(candidates),
    sites.length > 0 && sitesTable(sites, candidates),
  ];
}

function productivity(read) {
  if (read.productive !== false) return read.productive && "Yes";
  const faults = Object.keys(FAULTS)
    .filter((column) => read[column])
    .map((column) => FAULTS[column]);
  if (read.vj_in_frame === false) faults.unshift("out of frame");
  return faults.length ? `No: ${faults.join(", ")}` : "No";
}

function readCard(read, lineage, partners) {
  const call = (segment) => {
    const [name, share] = [read[`${segment}_call`], read[`${segment}_identity`]];
    const chance = read[`${segment}_probability`];
    const remarks = [
      chance != null && `probability ${probability(chance)}`,
      share != null && `${identity(share)} identical`,
      read[`${segment}_inverted`] && "inverted",
    ];
    const doubt = chance != null && chance < DOUBTFUL && tag("doubtful", "warm");
    return name && [alternatives(name), html("small", {}, ` ${remarks.filter(Boolean).join(", ")}`), doubt];
  };
  const title = `Read ${read.sequence_id}`;
  const fasta = () => `>${read.sequence_id}\n${read.sequence}\n`;
  return card(
    {
      id: "read",
      title,
      tools: read.sequence && saveButton({ kind: "FASTA", extension: "fasta", title }, fasta),
    },
    facts([
      ["Failure", read.failure && capital(read.failure)],
      ["Flags", read.flags?.split("; ").map((flag) => tag(flag, "warm"))],
      ["Sample", read.sample_id],
      ["Cell", read.cell_id],
      ["Its other chains", partners],
      ["Lineage", lineage],
      [
        "Bases",
        read.sequence && `${whole(read.sequence.length)}${read.rev_comp ? ", reverse-complemented" : ""}`,
      ],
      ["Productive", productivity(read)],
      ["From start of V to end of J", read.complete_vdj != null && (read.complete_vdj ? "Yes" : "No")],
      ...["v", "d", "j", "c"].map((segment) => [segment.toUpperCase(), call(segment)]),
      ["Junction", read.junction_aa && html("code", {}, read.junction_aa)],
    ]),
    !read.sequence_alignment && read.sequence && html("p", {}, html("code", {}, read.sequence)),
  );
}

/** Each residue stands over the middle of its codon. */
function residueCells({ protein, protein_offset }, columns) {
  const cells = columns.map(() => ({ letter: " " }));
  const own = [...columns.keys()].filter((at) => columns[at].position).slice(protein_offset);
  for (let codon = 0; codon < protein.length && 3 * codon + 2 < own.length; codon++) {
    cells[own[3 * codon + 1]] = { letter: protein[codon] };
  }
  return cells;
}

function readAlignment(read) {
  const columns = alignedColumns(read);
  const difference = ({ read: base, germline, position, region, column }) => {
    const codon =
      hasImgtGaps(read) &&
      column != null &&
      /^(FWR[123]|CDR[12])$/.test(region) &&
      `codon ${Math.floor(column / 3) + 1}`;
    const place = [position && `Base ${position}`, region, codon].filter(Boolean).join(", ");
    if (base === "-" || germline === "-")
      return `${place}\n${base === "-" ? `${germline} deleted` : `${base} inserted`}`;
    return isBase(base) && isBase(germline) && base !== germline && `${place}\n${germline} to ${base}`;
  };
  const rows = [
    { name: "region", band: columns.map((one) => one.region) },
    read.protein && {
      name: "protein",
      cells: residueCells(read, columns),
      faint: true,
    },
    {
      name: "read",
      cells: columns.map((one) => ({ letter: one.read, tip: difference(one) })),
      positions: columns.map((one) => one.position),
    },
    {
      name: "germline",
      cells: columns.map((one) => ({
        letter: one.germline === one.read && isBase(one.read) ? "·" : one.germline,
      })),
    },
    { name: "segment", band: columns.map((one) => one.segment) },
  ];
  return figure({
    id: "read-alignment",
    title: "Alignment",
    counts: counted(columns.filter((one) => one.position).length, "aligned base"),
    note: "In the germline, a dot is the read's base and N is untemplated. A dash is a gap.",
    rows: columns.map(({ column, ...one }) => one),
    draw: (width) =>
      alignmentPlot(width, {
        rows: rows.filter((row) => row && (row.cells || row.band.some(Boolean))),
        length: columns.length,
      }),
  });
}

function alternativesFigure(read) {
  const rows = ["v", "d", "j"].flatMap((segment) => {
    const alleles = supports(read[`${segment}_candidates`]);
    const broader = supports(read[`${segment}_placement`]).filter(({ label: name }) => !name.includes("*"));
    const [call, chance] = [read[`${segment}_call`]?.split(",")[0], read[`${segment}_probability`]];
    const isUnlisted = call && chance != null && !alleles.length;
    return [...(isUnlisted ? [{ label: call, support: chance }] : alleles), ...broader].map(
      ({ label: name, support }) => ({
        segment: segment.toUpperCase(),
        name,
        probability: support,
      }),
    );
  });
  if (!rows.length) return null;
  const key = [
    { name: "the call", colour: BLUE },
    { name: "another allele", colour: GREY },
    { name: "an allele that the reference lacks", colour: ORANGE },
  ];
  const kind = ({ segment, name }) =>
    key[read[`${segment.toLowerCase()}_call`]?.split(",").includes(name) ? 0 : name.includes("*") ? 1 : 2];
  const bars = rows.map((row) => ({
    name: row.name,
    end: probability(row.probability),
    parts: [
      {
        value: row.probability,
        colour: kind(row).colour,
        tip: `${row.name}\n${probability(row.probability)}`,
      },
    ],
  }));
  const used = key.filter((one) => rows.some((row) => kind(row) === one));
  const draw = (width) =>
    barPlot(width, { rows: bars, key: used, x: linear(0, 1, rounded), xTitle: "Probability" });
  return figure({
    id: "alternatives",
    title: "Alternatives",
    counts: counted(rows.length, "candidate"),
    note: "The calls, and all else with a probability of 0.01 or more.",
    rows,
    draw,
  });
}

function candidatesTable(rows) {
  const calls = new Set([...groupBy(rows, (row) => row.segment).values()].map(([call]) => call));
  const bits = (key, title) => number(key, title, (value, row) => (calls.has(row) ? "" : signed(value)));
  return table({
    id: "evidence",
    title: "Evidence",
    note: [
      "Bits are evidence for the call against the other allele.",
      "Each doubles the odds, and a minus favours the other.",
      "A sure call is held against the next best allele.",
    ],
    rows,
    columns: [
      text("allele", "Allele", (name, row) => [name, calls.has(row) && tag("call")]),
      number("probability", "Probability", probability),
      number("prior", "Prior", rounded),
      bits("prior_bits", "Prior bits"),
      bits("site_bits", "Site bits"),
      bits("other_bits", "Other bits"),
      bits("bits", "In all"),
    ],
  });
}

function sitesTable(sites, candidates) {
  const calls = new Map(
    [...groupBy(candidates, (row) => row.segment)].map(([segment, [call]]) => [segment, call.allele]),
  );
  const rows = [
    ...groupBy(sites, (site) => `${site.segment} ${site.position} ${site.imgt_base}`).values(),
  ].flatMap((own) => {
    const call = own.find((site) => site.allele === calls.get(site.segment));
    const telling = own.filter(
      (site) => site !== call && (site.base !== call.base || Math.abs(site.bits) >= 1),
    );
    return telling.map(({ base, ...site }) => ({
      ...site,
      call_base: call.base ?? "-",
      other_base: base ?? "-",
    }));
  });
  return table({
    id: "sites",
    title: "Sites that decide",
    note: "The strongest first. An allele has a dash at a site that it does not cover.",
    empty: "No base of the read tells the alleles apart.",
    pageSize: 15,
    rows: rows.sort((a, b) => Math.abs(b.bits) - Math.abs(a.bits)),
    columns: [
      text("allele", "Other allele"),
      text("imgt_codon", "IMGT codon"),
      number("position", "Base of the read"),
      letters("read", "Read"),
      letters("call_base", "Call"),
      letters("other_base", "Other"),
      number("bits", "Bits", signed),
    ],
  });
}
