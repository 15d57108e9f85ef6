// The page of `compare`.

import { alluvialPlot } from "./charts/alluvial.js";
import { barPlot } from "./charts/bars.js";
import { linear } from "./charts/scales.js";
import { GREY, PALETTE } from "./colours.js";
import { controlBar, picker } from "./controls.js";
import { facts } from "./dom.js";
import { figure } from "./figure.js";
import { capital, counted, fixed, onlyPart, percent, roundPercent, whole } from "./format.js";
import { figureMeaning } from "./glossary.js";
import { distinct, sum } from "./rows.js";
import { loadData, showViews } from "./shell.js";
import { number, table, text } from "./table.js";

const EVENTS = new Map([
  ["identical", { colour: PALETTE[0], meaning: "one lineage in both" }],
  ["join", { colour: PALETTE[3], meaning: "several of the truth became one" }],
  ["split", { colour: PALETTE[1], meaning: "one of the truth became several" }],
  ["mix", { colour: PALETTE[6], meaning: "several became several" }],
  ["not_found", { colour: GREY, meaning: "a lineage with no read of one in the truth" }],
]);
const eventName = (event) => capital(event.replace("_", " "));

function eventsFigure(figures) {
  const rows = [...EVENTS].map(([event]) => ({ event, percent: figures.get(event) }));
  const bars = rows.map(({ event, percent: value }) => {
    const [name, share] = [eventName(event), value == null ? null : value / 100];
    const { colour, meaning } = EVENTS.get(event);
    return {
      name,
      end: percent(share),
      parts: [{ value: share, colour, tip: `${name}: ${percent(share)}\n${meaning}` }],
    };
  });
  return figure({
    id: "events",
    title: "What became of the lineages",
    counts: `${counted(figures.get("lineages"), "lineage")} in the truth, and ${whole(figures.get("found"))} in the result`,
    note: [
      ...[...EVENTS].map(([event, { meaning }]) => `${eventName(event)}: ${meaning}.`),
      "The first four are shares of the truth's lineages, and the last of the result's.",
    ],
    rows,
    draw: (width) =>
      barPlot(width, { rows: bars, x: linear(0, 1, roundPercent), xTitle: "Share of lineages" }),
  });
}

function flowsFigure({ flows, flow_counts: counts, names }) {
  const kinds = ["all", ...[...EVENTS.keys()].filter((event) => flows.some((row) => row.event === event))];
  const [kind, kindMenu] = picker("event", "Events", kinds, eventName);
  const rows = flows.filter((row) => (kind === "all" ? row.is_overall : row.event === kind));
  const all = counts[kind] ?? 0;
  const ribbons = rows.map(({ known, found, reads, event }) => {
    const [left, right] = [known ?? "(none)", found ?? "(alone)"];
    const tip = `${left} → ${right}\n${counted(reads, "read")}, ${eventName(event).toLowerCase()}`;
    return { left, right, value: reads, colour: EVENTS.get(event).colour, tip };
  });
  const key = distinct(rows, (row) => row.event).map((event) => ({
    name: eventName(event),
    ...EVENTS.get(event),
  }));
  return figure({
    id: "flows",
    title: "Where the reads of each lineage went",
    counts: counted(
      sum(rows, (row) => row.reads),
      "read",
    ),
    note: [
      onlyPart(rows.length, all, "ribbons", "those of the largest lineages"),
      "A ribbon is as thick as the reads that two lineages share.",
    ],
    controls: controlBar(kindMenu),
    rows: rows.map(({ is_overall, ...row }) => row),
    draw: (width) =>
      alluvialPlot(width, { flows: ribbons, key, titles: [`Truth: ${names[1]}`, `Result: ${names[0]}`] }),
  });
}

function comparisonView(data) {
  const figures = new Map(data.figures);
  const share = (name) => figures.get(name) != null && `${fixed(2)(figures.get(name))}%`;
  const tiles = [
    ["Reads in the truth", whole(figures.get("reads"))],
    ["Lineages in the truth", whole(figures.get("lineages"))],
    ["Lineages found", whole(figures.get("found"))],
    ["Pairwise F", share("pairwise_f")],
    ["V allele agrees", share("v_allele")],
    ["Junction agrees", share("junction_exact")],
  ];
  const hasLineages = figures.has("identical");
  return [
    facts(tiles, "tiles"),
    hasLineages && [eventsFigure(figures), flowsFigure(data)],
    table({
      id: "figures",
      title: "All figures",
      note: "Percentages, except for counts and set_size.",
      pageSize: Infinity,
      rows: data.figures.map(([name, value]) => ({ figure: name, value, meaning: figureMeaning(name) })),
      columns: [
        text("figure", "Figure"),
        number("value", "Value", (value) => value.toLocaleString("en")),
        { ...text("meaning", "Meaning"), kind: "wraps" },
      ],
    }),
    hasLineages &&
      table({
        id: "traced",
        title: "Lineages of the truth",
        note: onlyPart(data.traced.length, data.traced_count, "lineages", "the largest"),
        pageSize: 15,
        rows: data.traced,
        columns: [
          text("clone_id", "Lineage"),
          number("reads", "Reads"),
          number("splits", "Splits"),
          number("largest_part", "Largest part"),
          number("false_members", "False members"),
        ],
      }),
  ];
}

loadData().then((data) => showViews([{ name: "comparison", content: () => comparisonView(data) }]));
