// Trees. Nodes come parents first, each with the place of its `parent` and the `length` of its branch.

import { MUTED } from "../colours.js";
import { svg } from "../dom.js";
import { mark } from "../figure.js";
import { rounded } from "../format.js";
import { largest, most } from "../rows.js";
import { canvas, label, labelWidth, line, moved, shortened } from "./canvas.js";
import { linear } from "./scales.js";

/** Gives each node its `depth`, and its `row` among the tips. Small clades come first. */
function layOut(nodes) {
  const laid = nodes.map((node) => ({ ...node, children: [], tips: 0 }));
  for (const node of laid) {
    node.above = laid[node.parent];
    node.depth = node.above ? node.above.depth + node.length : 0;
    node.above?.children.push(node);
  }
  const upward = [...laid].reverse();
  for (const node of upward) {
    node.tips ||= 1;
    if (node.above) node.above.tips += node.tips;
  }
  for (const node of laid) {
    node.children.sort((a, b) => a.tips - b.tips || a.depth - b.depth);
    node.first ??= 0;
    let next = node.first;
    for (const child of node.children) {
      child.first = next;
      next += child.tips;
    }
  }
  for (const node of upward) {
    node.row = node.children.length ? (node.children[0].row + node.children.at(-1).row) / 2 : node.first;
  }
  return { laid, tips: laid[0].tips, deepest: most(laid, ({ depth }) => depth) || 0.01 };
}

function scaleBar(deepest, reach) {
  const length = linear(0, deepest).ticks[1];
  const end = (length / deepest) * reach;
  const words = label(end + 6, 0, `${rounded(length)} changes per base`, "start", { fill: MUTED });
  return [line(0, 0, end, 0, MUTED), words];
}

function branch(node, d) {
  const path = svg("path", {
    d,
    fill: "none",
    stroke: node.stroke ?? "#8b96a1",
    "stroke-width": node.weight ?? 1,
  });
  return node.stroke && node.tip ? mark(path, node.tip) : path;
}

/** A node may have a `name`, a `tip`, a `stroke` and `weight` for its branch, and a circle's `dot`. */
export function treePlot(width, { nodes, key }) {
  const { laid, tips, deepest } = layOut(nodes);
  const pitch = tips > 45 ? 12.5 : tips > 16 ? 15 : 22;
  const named = laid.filter(({ name, children }) => name && !children.length);
  const room = labelWidth(
    named.map(({ name }) => name),
    width * 0.4,
  );
  const reach = width - room - 38;
  const [x, y] = [({ depth }) => 12 + (depth / deepest) * reach, ({ row }) => key.height + 12 + row * pitch];
  const branches = laid
    .slice(1)
    .map((node) => branch(node, `M${x(node.above)},${y(node.above)}V${y(node)}H${x(node)}`));
  const dots = laid
    .filter(({ dot }) => dot)
    .map((node) => mark(svg("circle", { cx: x(node), cy: y(node), ...node.dot }), node.tip, node.open));
  const names = named.map((node) =>
    label(x(node) + 5 + (node.dot?.r ?? 0), y(node), shortened(node.name, room)),
  );
  const bottom = y({ row: tips - 1 }) + 26;
  return canvas(
    width,
    bottom + 10,
    key.items,
    branches,
    dots,
    names,
    moved(12, bottom, scaleBar(deepest, reach)),
  );
}

/** The same nodes about a circle. Tips with a `rank` are named, the highest first, while there is room. */
export function roundTreePlot(width, { nodes, key }) {
  const { laid, tips, deepest } = layOut(nodes);
  const size = Math.min(width, 760);
  const room = size > 500 ? 100 : 70;
  const rim = size / 2 - room;
  const reach = rim - 20;
  const angle = ({ row }) => (2 * Math.PI * (row + 0.5)) / tips - Math.PI / 2;
  const radius = ({ depth }) => 6 + (depth / deepest) * reach;
  const point = (r, node) => [r * Math.cos(angle(node)), r * Math.sin(angle(node))];
  const branches = laid.slice(1).map((node) => {
    const [r, turn] = [radius(node.above), angle(node) - angle(node.above)];
    const arc = `A${r},${r} 0 ${+(Math.abs(turn) > Math.PI)} ${+(turn > 0)} ${point(r, node)}`;
    return branch(node, `M${point(r, node.above)}${arc}L${point(radius(node), node)}`);
  });
  const named = [];
  const fontSize = size > 500 ? 11 : 8.5;
  const ranked = largest(
    laid.filter(({ rank, children }) => rank && !children.length),
    ({ rank }) => rank,
  );
  for (const node of ranked) {
    const apart = (other) => Math.abs(Math.sin((angle(node) - angle(other)) / 2)) * 2 * rim;
    if (named.every((other) => apart(other) > fontSize)) named.push(node);
  }
  const names = named.map((node) => {
    const side = Math.cos(angle(node)) < 0 ? -1 : 1;
    const transform = `rotate(${(angle(node) * 180) / Math.PI + (side < 0 ? 180 : 0)})`;
    const words = shortened(node.name, ((room - 4) * 12) / fontSize);
    return label(side * (rim + 3), 0, words, side < 0 ? "end" : "start", {
      transform,
      "font-size": fontSize,
    });
  });
  // A tip's own branch is often too short to see, so a bead on the rim repeats it.
  const beads = ranked.toReversed().map((node) => {
    const [cx, cy] = point(rim - 7, node);
    const bead = svg("circle", { cx, cy, r: node.weight * Math.min(size / 560, 1.4), fill: node.stroke });
    return [line(...point(radius(node), node), cx, cy), mark(bead, node.tip)];
  });
  const bottom = key.height + size + 10;
  const tree = moved(width / 2, key.height + size / 2, names, beads, branches);
  return canvas(width, bottom + 10, key.items, tree, moved(0, bottom, scaleBar(deepest, reach)));
}
