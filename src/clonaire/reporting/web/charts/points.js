// Every subject's value as a point, in a lane for each group.

import { INK } from "../colours.js";
import { svg } from "../dom.js";
import { mark } from "../figure.js";
import { groupBy, sum } from "../rows.js";
import { rowPlot } from "./bars.js";
import { line } from "./canvas.js";

const LANE = 13;

/** Each row has `points` with a `lane` in the `key`, a `value`, a `subject` and a `tip`.
 * A bar marks each lane's mean, and a faint line joins the points of one subject. */
export function pointPlot(width, options) {
  const lanes = options.key.length;
  const down = (lane) => (lane - (lanes - 1) / 2) * LANE;
  return rowPlot(width, { ...options, rowHeight: lanes * LANE + 14 }, ({ points }, across) => {
    const pairs = [...groupBy(points, (one) => one.subject).values()].filter((own) => own.length > 1);
    const joins = pairs.map((own) =>
      svg("polyline", {
        points: own.map(({ lane, value }) => `${across(value).toFixed(1)},${down(lane)}`).join(" "),
        fill: "none",
        stroke: INK,
        "stroke-opacity": 0.2,
      }),
    );
    const dots = points.map(({ lane, value, tip }) => {
      const style = { fill: options.key[lane].colour, "fill-opacity": 0.7 };
      return mark(svg("circle", { cx: across(value), cy: down(lane), r: 3.5, ...style }), tip);
    });
    const means = [...groupBy(points, (one) => one.lane)].map(([lane, own]) => {
      const x = across(sum(own, (one) => one.value) / own.length);
      return line(x, down(lane) - 6, x, down(lane) + 6, INK, {
        "stroke-width": 1.5,
        "pointer-events": "none",
      });
    });
    return [joins, dots, means];
  });
}
