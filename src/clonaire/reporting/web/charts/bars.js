// Plots with one named row for each thing: bars, and estimates with their intervals.

import { BLUE, INK, MUTED, ORANGE } from "../colours.js";
import { svg } from "../dom.js";
import { mark } from "../figure.js";
import { most } from "../rows.js";
import { box, canvas, label, labelWidth, legend, line, moved, shortened } from "./canvas.js";
import { bottomAxis } from "./scales.js";

/** `content` draws one row about the height 0. A row has a `name`, and perhaps a text for its `end`. */
export function rowPlot(width, { rows, x, xTitle, rule, key = [], rowHeight }, content) {
  const swatches = legend(key, width);
  const pitch = rowHeight ?? (rows.length > 24 ? 16 : rows.length > 8 ? 21 : 28);
  const left =
    labelWidth(
      rows.map(({ name }) => name),
      width * 0.36,
    ) + 10;
  const inner =
    width -
    left -
    Math.max(
      labelWidth(
        rows.map(({ end }) => end ?? ""),
        120,
      ) + 10,
      20,
    );
  const height = pitch * rows.length;
  const lines = rows.map((row, at) =>
    moved(
      0,
      (at + 0.5) * pitch,
      label(-9, 0, shortened(row.name, left - 10), "end"),
      content(row, (value) => x.at(value) * inner, pitch * 0.7),
      row.end && label(width - left, 0, row.end, "end", { fill: MUTED }),
    ),
  );
  const axis = bottomAxis(x, inner, height, xTitle, { grid: true });
  const limit =
    rule != null &&
    line(x.at(rule) * inner, 0, x.at(rule) * inner, height, INK, { "stroke-dasharray": "4 3" });
  return canvas(
    width,
    swatches.height + height + 42,
    swatches.items,
    moved(left, swatches.height, axis, limit, lines),
  );
}

/** Each row has `parts` with a `value` and a `tip`, which are stacked. */
export function barPlot(width, options) {
  return rowPlot(width, options, ({ parts }, across, thickness) => {
    let total = 0;
    const edge = { stroke: "#fff", "stroke-width": 0.5 };
    return parts.map(({ value, tip, open, colour = BLUE }) => {
      const start = across(total);
      total += value || 0;
      return (
        value > 0 &&
        mark(box(start, -thickness / 2, across(total) - start, thickness, colour, edge), tip, open)
      );
    });
  });
}

/** Each row has a `value` between `low` and `high`, and a `tip`. */
export function intervalPlot(width, options) {
  return rowPlot(width, options, ({ value, low, high, tip, open, colour = BLUE }, across) => {
    if (value == null) return null;
    const span = line(across(low ?? value), 0, across(high ?? value), 0, colour, { "stroke-width": 2 });
    return mark(svg("g", {}, span, svg("circle", { cx: across(value), r: 4, fill: colour })), tip, open);
  });
}

/** Each row is a small histogram, of `columns` with an `x`, a `y` and a `tip`, and has its `mean` marked. */
export function ridgePlot(width, options) {
  const rowHeight = Math.min(Math.max(280 / options.rows.length, 26), 90);
  return rowPlot(width, { ...options, rowHeight }, ({ columns, mean }, across) => {
    const [base, thickness] = [rowHeight / 2 - 2, Math.min((across(1) - across(0)) * 0.8, 48)];
    const highest = most(columns, ({ y }) => y);
    const bars = columns.map(({ x, y, tip }) => {
      const height = (y / highest) * (rowHeight - 6);
      return mark(box(across(x) - thickness / 2, base - height, thickness, height, BLUE), tip);
    });
    const style = { "stroke-width": 2, "pointer-events": "none" };
    return [bars, line(across(mean), 4 - base, across(mean), base, ORANGE, style)];
  });
}
