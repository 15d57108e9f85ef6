// Plots with named rows and columns: heat maps, and bubbles.

import { BLUE, inkOnRamp, MUTED, ramp } from "../colours.js";
import { svg } from "../dom.js";
import { mark } from "../figure.js";
import { most } from "../rows.js";
import {
  box,
  canvas,
  label,
  labelWidth,
  line,
  moved,
  RAMP_HEIGHT,
  rampLegend,
  shortened,
  slanted,
} from "./canvas.js";

/** Columns keep a least width, so a grid with many is wider than its card, which scrolls. */
function gridLayout(width, rows, columns, widest, pitch) {
  const left = labelWidth(rows, Math.min(width * 0.4, 180)) + 10;
  const step = Math.max(Math.min((width - left - 2) / columns.length, widest), 13);
  const longest = labelWidth(columns, 130);
  const isUpright = longest + 6 > step;
  const top = isUpright ? longest + 10 : 22;
  const [across, down] = [columns, rows].map((names) => new Map(names.map((name, at) => [name, at + 0.5])));
  const [x, y] = [(name) => left + across.get(name) * step, (name) => top + down.get(name) * pitch];
  const names = [
    rows.map((name) => label(left - 8, y(name), shortened(name, left - 10), "end")),
    columns.map((name) =>
      isUpright
        ? slanted(x(name), top - 6, shortened(name, 130), "start")
        : label(x(name), 9, name, "middle"),
    ),
  ];
  return {
    x,
    y,
    step,
    left,
    top,
    names,
    right: left + step * columns.length,
    bottom: top + pitch * rows.length,
  };
}

/** Each cell has a `row`, a `column`, a `value` and a `tip`. The ramp ends at `full`, or the highest. */
export function heatMap(width, { rows, columns, cells, title, format, full }) {
  const pitch = rows.length > 24 ? 15 : rows.length > 10 ? 20 : 30;
  const { x, y, step, left, top, names, right, bottom } = gridLayout(width, rows, columns, 110, pitch);
  const highest = full || most(cells, ({ value }) => value) || 1;
  const tiles = cells.map(({ row, column, value, tip }) => {
    const tile = box(x(column) - step / 2, y(row) - pitch / 2, step - 1, pitch - 1, ramp(value / highest));
    const style = { fill: inkOnRamp(value / highest), "font-size": 11, "pointer-events": "none" };
    return [mark(tile, tip), step > 48 && label(x(column), y(row), format(value), "middle", style)];
  });
  const ground = box(left, top, right - left - 1, bottom - top - 1, "#f3f5f7");
  const key = moved(Math.min(left, width - 240), bottom + 12, rampLegend(title, format(0), format(highest)));
  return canvas(Math.max(width, right + 2), bottom + RAMP_HEIGHT + 4, names, ground, tiles, key);
}

/** Cells as for a heat map, which may `open` something. A bubble's area is its value. */
export function bubblePlot(width, { rows, columns, cells, format }) {
  const pitch = rows.length > 16 ? 28 : rows.length > 8 ? 36 : 50;
  const { x, y, step, left, top, names, right, bottom } = gridLayout(width, rows, columns, 130, pitch);
  const highest = most(cells, ({ value }) => value);
  const radius = (value) => Math.max(Math.sqrt(value / highest) * (Math.min(step, pitch) / 2 - 1), 1);
  const rules = [
    rows.map((row) => line(left, y(row), right, y(row))),
    columns.map((column) => line(x(column), top, x(column), bottom)),
  ];
  const bubbles = cells.map(({ row, column, value, tip, open }) => {
    const target = box(x(column) - step / 2, y(row) - pitch / 2, step, pitch, "#fff", { "fill-opacity": 0 });
    const bubble = svg("circle", {
      cx: x(column),
      cy: y(row),
      r: radius(value),
      fill: BLUE,
      "fill-opacity": 0.85,
    });
    return mark(svg("g", {}, target, bubble), tip, open);
  });
  const key = [1, 1 / 4, 1 / 16].map((part, at) => {
    const r = radius(highest * part);
    const example = svg("circle", { cx: -r, r, fill: "none", stroke: MUTED });
    const words = label(5, 0, format(highest * part), "start", { fill: MUTED });
    return moved(Math.min(left, width - 280) + 50 + at * 90, bottom + 10 + pitch / 2, example, words);
  });
  return canvas(Math.max(width, right + 2), bottom + pitch + 12, rules, names, bubbles, key);
}
