// Selection pressure on the CDRs and the framework of each sample.

import { intervalPlot } from "../charts/bars.js";
import { linear } from "../charts/scales.js";
import { controlBar, picker } from "../controls.js";
import { figure } from "../figure.js";
import { counted, fixed } from "../format.js";
import { distinct, most, sum } from "../rows.js";
import { pickSamples } from "../study.js";

const SELECTED_REGIONS = [
  ["CDR", "CDR1 and CDR2", "Above 0, replacing mutations were favoured, as where they improve binding."],
  ["FWR", "the framework", "Below 0, replacing mutations were weeded out, as where they harm the fold."],
];

export function selectionView(study) {
  const [locus, locusMenu] = picker("locus", "Locus", distinct(study.selection, (row) => row.locus).sort());
  const [samples, samplesMenu] = pickSamples(study, locus);
  const own = study.selection.filter((row) => row.locus === locus && samples.has(row.sample_id));
  const x = linear(
    -most(own, (row) => -row.low),
    most(own, (row) => row.high),
    fixed(2),
  );
  const figures = SELECTED_REGIONS.map(([region, place, meaning]) => {
    const rows = own.filter((row) => row.region === region);
    const intervals = rows.map(({ sample_id, sigma, low, high, lineages }) => ({
      name: sample_id,
      value: sigma,
      low,
      high,
      tip: `${sample_id}, ${counted(lineages, "lineage")}\nSigma ${fixed(2)(sigma)} (${fixed(2)(low)} to ${fixed(2)(high)})`,
    }));
    return figure({
      id: `selection-${region.toLowerCase()}`,
      title: `Selection in ${place}`,
      counts: `${counted(
        sum(rows, (row) => row.lineages),
        "mutated lineage",
      )} in ${counted(rows.length, "sample")}`,
      note: [
        "BASELINe's sigma sets replacing mutations against silent ones, and is 0 without selection.",
        meaning,
      ],
      half: true,
      rows,
      draw: (width) =>
        intervalPlot(width, { rows: intervals, x, rule: 0, xTitle: "Sigma, with its 95% interval" }),
    });
  });
  return [controlBar(locusMenu, samplesMenu), ...figures];
}
