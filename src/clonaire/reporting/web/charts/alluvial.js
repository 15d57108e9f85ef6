// Ribbons between the groups of two sides.

import { INK, MUTED } from "../colours.js";
import { svg } from "../dom.js";
import { mark } from "../figure.js";
import { groupBy, sum } from "../rows.js";
import { box, canvas, label, labelWidth, legend, shortened } from "./canvas.js";

const NODE_GAP = 3;

/** Each flow has a name in `left` and in `right`, a `value`, a `colour` and a `tip`. Their order is kept. */
export function alluvialPlot(width, { flows, titles, key }) {
  const swatches = legend(key, width);
  const top = swatches.height + 24;
  const sides = ["left", "right"].map((side) => groupBy(flows, (flow) => flow[side]));
  const unit = Math.min(flows.length * 60, 480) / sum(flows, ({ value }) => value);
  const thickness = ({ value }) => Math.max(value * unit, 1);
  let bottom = top;
  const [left, right] = sides.map((groups, side) => {
    const room = labelWidth([...groups.keys()], width * 0.22);
    const x = side ? width - room - 14 : room + 6;
    const starts = new Map();
    let y = top;
    const shapes = [...groups].map(([name, own]) => {
      const start = y;
      for (const flow of own) {
        starts.set(flow, y);
        y += thickness(flow);
      }
      const words = label(
        side ? x + 13 : x - 5,
        (start + y) / 2,
        shortened(name, room),
        side ? "start" : "end",
      );
      const node = [box(x, start, 8, y - start, INK), y - start + NODE_GAP >= 11 && words];
      y += NODE_GAP;
      return node;
    });
    bottom = Math.max(bottom, y);
    const heading = shortened(titles[side], width / 2 - 8);
    return {
      x,
      starts,
      shapes: [shapes, label(side * width, top - 14, heading, side ? "end" : "start", { fill: MUTED })],
    };
  });
  const [from, to, middle] = [left.x + 8, right.x, (left.x + 8 + right.x) / 2];
  const ribbons = flows.map((flow) => {
    const [a, b, t] = [left.starts.get(flow), right.starts.get(flow), thickness(flow)];
    const upper = `M${from},${a}C${middle},${a} ${middle},${b} ${to},${b}`;
    const lower = `v${t}C${middle},${b + t} ${middle},${a + t} ${from},${a + t}Z`;
    return mark(svg("path", { d: upper + lower, fill: flow.colour, "fill-opacity": 0.7 }), flow.tip);
  });
  return canvas(width, bottom + 6, swatches.items, ribbons, left.shapes, right.shapes);
}
