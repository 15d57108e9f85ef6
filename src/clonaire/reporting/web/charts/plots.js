// Plots with two axes: lines, and columns.

import { BLUE } from "../colours.js";
import { svg } from "../dom.js";
import { mark } from "../figure.js";
import { box, canvas, labelWidth, legend, moved } from "./canvas.js";
import { bottomAxis, leftAxis } from "./scales.js";

/** `content` gets the functions that take values to pixels. */
function plot(width, { x, y, xTitle, yTitle, key = [], height = 220 }, content) {
  const swatches = legend(key, width);
  const left = labelWidth(y.ticks.map(y.format), 80) + 28;
  const [top, inner] = [swatches.height + 8, width - left - 18];
  const axes = [leftAxis(y, inner, height, yTitle, left), bottomAxis(x, inner, height, xTitle)];
  const [across, up] = [(value) => x.at(value) * inner, (value) => (1 - y.at(value)) * height];
  return canvas(
    width,
    top + height + (xTitle ? 42 : 24),
    swatches.items,
    moved(left, top, axes, content(across, up)),
  );
}

/** Each series has a `colour` and `points` with `x` and `y`. A point with a `tip` gets a dot,
 * and the line passes by one that stands `apart`. */
export function linePlot(width, { series, ...axes }) {
  return plot(width, axes, (across, up) =>
    series.map(({ points, colour, name, open, faint, dashed }) => {
      const path = svg("polyline", {
        points: points
          .filter(({ apart }) => !apart)
          .map(({ x, y }) => `${across(x).toFixed(1)},${up(y).toFixed(1)}`)
          .join(" "),
        fill: "none",
        stroke: colour,
        "stroke-width": faint ? 1 : 2,
        "stroke-linejoin": "round",
        "stroke-dasharray": dashed && "4 4",
      });
      const dot = ({ x, y, tip, hollow }) => {
        const style = { fill: hollow ? "#fff" : colour, stroke: colour, "stroke-width": 1.5 };
        return mark(svg("circle", { cx: across(x), cy: up(y), r: 3.5, ...style }), tip, open);
      };
      return [name ? mark(path, name, open) : path, points.filter(({ tip }) => tip).map(dot)];
    }),
  );
}

/** Each column has an `x`, a `y` and a `tip`, and is one unit wide. */
export function columnPlot(width, { columns, ...axes }) {
  return plot(width, axes, (across, up) => {
    const thickness = Math.min((across(1) - across(0)) * 0.8, 48);
    return columns.map(({ x, y, tip, open, colour = BLUE }) =>
      mark(box(across(x) - thickness / 2, up(y), thickness, up(0) - up(y), colour), tip, open),
    );
  });
}
