// A subject's lineages from one time point to the next.

import { linePlot } from "../charts/plots.js";
import { logarithmic, ordinal } from "../charts/scales.js";
import { PALETTE } from "../colours.js";
import { figure } from "../figure.js";
import { capital, geneOf, onlyPart, percent, probability, roundPercent, rounded } from "../format.js";
import { controlBar, picker } from "../route.js";
import { distinct, indexBy, largest, most, sum, totalsBy } from "../rows.js";
import { copiesOf, copyName, lineageLink, lineageName, openLineage, pickLineageLocus } from "../study.js";
import { letters, number, table, text } from "../table.js";

export function timeView(study) {
  const [subject, subjectMenu] = picker(
    "subject",
    "Subject",
    distinct(study.comparisons, (row) => row.subject_id),
  );
  const tested = study.comparisons.filter((row) => row.subject_id === subject);
  const [locus, locusMenu] = pickLineageLocus(study, tested);
  const own = (rows) => rows.filter((row) => row.subject_id === subject && row.locus === locus);
  const [comparisons, expansion] = [own(study.comparisons), own(study.expansion)];
  const course = timeCourse(study, comparisons, own(study.abundance), own(study.totals));
  const peak = (lineage) => most(course(lineage), (row) => row.share);
  const leaders = largest(own(study.lineages), peak, PALETTE.length);
  const expanded = distinct(expansion, (row) => study.lineageById.get(row.clone_id)).filter(Boolean);
  return [
    controlBar(subjectMenu, locusMenu),
    courseFigure(study, leaders.map(course), {
      id: "largest-over-time",
      title: "Largest lineages",
      note:
        leaders.length < own(study.lineages).length
          ? `Only the ${leaders.length} that reach the highest share are shown.`
          : "",
    }),
    courseFigure(study, expanded.slice(0, PALETTE.length).map(course), {
      id: "expanded-over-time",
      title: "Lineages that expanded",
      note:
        expanded.length > PALETTE.length
          ? `Only the ${PALETTE.length} surest are shown.`
          : "By more than chance explains.",
      empty: "No lineage grew by more than chance explains.",
    }),
    expansion.length > 0 &&
      expansionTable(
        study,
        expansion,
        sum(comparisons, (row) => row.expanded),
      ),
    comparisonsTable(study, comparisons),
  ];
}

/** A function from a lineage to its size at each time point, with the samples of one time point pooled. */
function timeCourse(study, comparisons, abundance, totals) {
  const times = [...new Set(comparisons.flatMap((row) => [row.before, row.after]))];
  const samples = indexBy(totals, (row) => row.sample_id);
  const timeOf = (row) => samples.get(row.sample_id)?.timepoint;
  const depths = totalsBy(abundance, timeOf, (row) => row.copies * row.lineages);
  return ({ clone_id }) => {
    const counts = totalsBy(study.sizesOf.get(clone_id) ?? [], timeOf, (row) => row.copies);
    return times.map((timepoint) => {
      const copies = counts.get(timepoint) ?? 0;
      return { clone_id, timepoint, copies, share: copies / depths.get(timepoint) || 0 };
    });
  };
}

function courseFigure(study, courses, { note, ...heading }) {
  const rows = courses.flat();
  const series = courses.map((course, place) => {
    const lineage = study.lineageById.get(course[0].clone_id);
    const points = course.map(({ timepoint, copies, share }, x) => {
      const tip = `${lineageName(lineage)}\nAt ${timepoint}: ${copiesOf(study, copies)} (${percent(share)})`;
      return { x, y: share, tip, hollow: !copies };
    });
    return { points, colour: PALETTE[place], open: openLineage(lineage.clone_id), lineage };
  });
  const key = series.map(({ lineage, colour }) => ({
    name: `#${lineage.clone_id} ${geneOf(lineage.v_call) ?? ""}`,
    colour,
  }));
  const hasGaps = rows.some((row) => !row.copies);
  const draw = (width) => {
    const lowest = -most(rows, (row) => (row.copies ? -row.share : null), -1);
    const y = logarithmic(
      hasGaps ? lowest / 2 : lowest,
      most(rows, (row) => row.share, lowest),
      roundPercent,
    );
    const x = ordinal(courses[0].map((row) => row.timepoint));
    return linePlot(width, {
      series,
      key,
      x,
      y,
      height: 260,
      xTitle: "Time point",
      yTitle: `Share of ${copyName(study)}`,
    });
  };
  return figure({
    ...heading,
    note: [note, hasGaps && "A hollow dot means not seen."],
    half: true,
    rows,
    draw,
  });
}

function expansionTable(study, expansion, count) {
  const rows = expansion.map((row) => {
    const { v_call, junction_aa, mutation } = study.lineageById.get(row.clone_id) ?? {};
    return { ...row, v_call, junction_aa, mutation };
  });
  return table({
    id: "expansion",
    title: "Expansions",
    note: [
      onlyPart(rows.length, count, "expansions", "the surest"),
      "The test allows for sampling noise, and q for the number of tests.",
    ],
    pageSize: 12,
    rows,
    columns: [
      text("clone_id", "Lineage", (id) => lineageLink(study, id)),
      text("v_call", "V", geneOf),
      letters("junction_aa", "Junction"),
      text("before", "From"),
      text("after", "To"),
      number("copies_before", `${capital(copyName(study))} before`),
      number("copies_after", "After"),
      number("share_after", "Share after", percent),
      number("fold", "Fold", rounded),
      number("q_value", "q", probability),
    ],
  });
}

function comparisonsTable(study, rows) {
  return table({
    id: "comparisons",
    title: "Time points compared",
    rows,
    columns: [
      text("before", "From"),
      text("after", "To"),
      number("copies_before", `${capital(copyName(study))} before`),
      number("copies_after", "After"),
      number("tested", "Lineages tested"),
      number("expanded", "Expanded"),
    ],
  });
}
