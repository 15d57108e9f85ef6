// The CLL work-up: shared clones first, then the controls, then each patient.

import { barPlot, intervalPlot } from "../charts/bars.js";
import { linear } from "../charts/scales.js";
import { BLUE, GREY, ORANGE } from "../colours.js";
import { link } from "../controls.js";
import { alarm, facts, html, tag } from "../dom.js";
import { figure } from "../figure.js";
import { alternatives, capital, counted, fixed, geneOf, percent, roundPercent, whole } from "../format.js";
import { groupBy, most, sum } from "../rows.js";
import { lineageLink } from "../study.js";
import { letters, number, table, text } from "../table.js";
import { openRead } from "./reads.js";

const SHARED = "shared clone";
const items = (cell) => cell?.split("; ") ?? [];

export function cllView(study) {
  const patients = study.cll.filter((row) => !row.control);
  const controls = study.cll.filter((row) => row.control);
  const count = (status) => patients.filter((row) => row.status === status).length;
  const tiles = [
    ["Patient samples", whole(patients.length)],
    ["Mutated", whole(count("mutated"))],
    ["Unmutated", whole(count("unmutated"))],
    ["Other or no status", whole(patients.length - count("mutated") - count("unmutated"))],
    [
      "Controls passed",
      controls.length
        ? `${controls.filter((row) => row.control_passed).length} of ${controls.length}`
        : "none run",
    ],
  ];
  const amplicons = study.cll.filter((row) => row.assay === "amplicon");
  return [
    cllAlarms(study),
    html(
      "p",
      { class: "note" },
      "For research use only. This report shows all patients; the folder cll/ has a page for each.",
    ),
    facts(tiles, "tiles"),
    controls.length > 0 && controlsTable(controls),
    patientsTable(patients),
    dominantTable(study),
    identityFigure(study),
    amplicons.length > 0 && sharesFigure(study, amplicons),
  ];
}

/** These also head the overview. */
export function cllAlarms({ cll }) {
  const flagged = (...flags) => cll.filter((row) => items(row.flags).some((flag) => flags.includes(flag)));
  const where = (row) =>
    `${row.sample_id}: a dominant junction is also in ${items(row.shared_with).join(", ")}.`;
  const shared = flagged(SHARED);
  const traces = flagged("trace in another subject", "seen in a blank").filter(
    (row) => !shared.includes(row),
  );
  const failed = cll.filter((row) => row.control_passed === false);
  const failure = ({ sample_id, control, reason }) => `${sample_id}, a ${control} control. ${reason}`;
  return [
    shared.length > 0 &&
      alarm(
        "A clone is shared between subjects: check for contamination or a swap",
        shared.map(where),
        "grave",
      ),
    failed.length > 0 && alarm(`${counted(failed.length, "control")} failed`, failed.map(failure), "grave"),
    traces.length > 0 && alarm("Traces of a clone are in another subject or a blank", traces.map(where)),
  ];
}

function sampleCell(name, { page }) {
  return page ? html("a", { href: `./${page.split("/").map(encodeURIComponent).join("/")}` }, name) : name;
}

function controlsTable(rows) {
  const verdict = (passed) => (passed ? "Passed" : tag("Failed", "grave"));
  return table({
    id: "controls",
    title: "Controls",
    pageSize: Infinity,
    rows,
    columns: [
      text("sample_id", "Sample", sampleCell),
      text("control", "Kind", capital),
      text("control_passed", "Result", verdict),
      number("assigned_reads", "Assigned reads"),
      text("clonality", "Clonality", capital),
      { ...text("reason", "Grounds"), kind: "wraps" },
    ],
  });
}

function patientsTable(rows) {
  const flagTag = (flag) => tag(flag, flag === SHARED ? "grave" : "warm");
  return table({
    id: "patients",
    title: "Patients",
    pageSize: Infinity, // A printed report must have them all.
    note: rows[0]?.page && "A sample's name opens its own page, while this file is in the folder of results.",
    search: rows.length > 25 && "Search samples, statuses and flags",
    rows,
    columns: [
      text("sample_id", "Sample", sampleCell),
      rows.some((row) => row.subject_id !== row.sample_id) && text("subject_id", "Subject"),
      text("status", "Status", (status) => html("strong", {}, capital(status))),
      text("clonality", "Clonality", capital),
      { ...text("flags", "Flags", (flags) => items(flags).map(flagTag)), kind: "tags" },
      number("assigned_reads", "Assigned reads"),
      number("molecules", "Molecules"),
      { ...text("reason", "Grounds"), kind: "wraps" },
    ],
  });
}

function dominantTable(study) {
  return table({
    id: "dominant",
    title: "Dominant rearrangements",
    pageSize: Infinity,
    note: [
      "At most two of each sample are listed.",
      "Identity is to the closest known allele over IMGT codons 1 to 104, as aligned on the sample's page.",
      "A read's own view counts all of V.",
    ],
    empty: "No sample has one.",
    rows: study.dominant,
    columns: [
      text("sample_id", "Sample"),
      number("percent", "Share", (value) => percent(value / 100)),
      text("v_call", "V", alternatives),
      text("j_call", "J", geneOf),
      letters("junction_aa", "Junction"),
      number("identity", "Identity", (value, row) => [
        `${fixed(2)(value)}% `,
        html("small", {}, `${row.matches}/${row.compared}`),
      ]),
      text("status", "Its own status", capital),
      text("subset", "Subset"),
      text("clone_id", "Lineage", (id) => lineageLink(study, id)),
      text("sequence_id", "Read", (id) => link("reads", { id }, id)),
    ],
  });
}

function identityFigure({ dominant, cll_settings: limits }) {
  const rows = dominant.filter((row) => row.productive && row.identity != null);
  const key = [
    { name: "mutated", colour: BLUE },
    { name: "unmutated", colour: ORANGE },
  ];
  const points = rows.map((row) => ({
    name: row.sample_id,
    value: row.identity / 100,
    end: `${fixed(2)(row.identity)}%`,
    colour: key.find(({ name }) => name === row.status)?.colour ?? GREY,
    tip: `${row.sample_id}, ${alternatives(row.v_call)}\n${fixed(2)(row.identity)}%: ${row.status}`,
    open: openRead(row),
  }));
  const x = linear(-most(points, ({ value }) => -value, -0.95), 1, roundPercent);
  return figure({
    id: "identity",
    title: "Identity to the germline",
    counts: counted(rows.length, "productive dominant rearrangement"),
    note: `The line is at ${limits.unmutated_percent}%.`,
    half: true,
    rows,
    draw: (width) =>
      intervalPlot(width, {
        rows: points,
        key,
        x,
        rule: limits.unmutated_percent / 100,
        xTitle: "Identity of V",
      }),
  });
}

function sharesFigure({ dominant }, samples) {
  const bySample = groupBy(dominant, (row) => row.sample_id);
  const key = [
    { name: "productive", colour: BLUE },
    { name: "not productive", colour: GREY },
  ];
  const bars = samples.map(({ sample_id, clonality }) => ({
    name: sample_id,
    end: clonality,
    parts: (bySample.get(sample_id) ?? []).map((row) => ({
      value: row.percent / 100,
      colour: key[row.productive ? 0 : 1].colour,
      tip: `${sample_id}\n${geneOf(row.v_call)} ${row.junction_aa ?? ""}\n${percent(row.percent / 100)}`,
      open: openRead(row),
    })),
  }));
  return figure({
    id: "dominant-shares",
    title: "Shares of the dominant rearrangements",
    counts: `${counted(
      sum(samples, (row) => row.assigned_reads),
      "assigned read",
    )} in ${counted(samples.length, "sample")}`,
    note: "They are shares of molecules if there are UMIs, and otherwise of reads. They are not shares of cells.",
    half: true,
    rows: dominant.filter((row) => row.percent != null),
    draw: (width) =>
      barPlot(width, { rows: bars, key, x: linear(0, 1, roundPercent), xTitle: "Share of the sample" }),
  });
}
