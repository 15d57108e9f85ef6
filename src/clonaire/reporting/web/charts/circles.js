// Circles, packed about the largest.

import { GREY, inkOnRamp, ramp } from "../colours.js";
import { svg } from "../dom.js";
import { mark } from "../figure.js";
import { most } from "../rows.js";
import { canvas, label, moved, RAMP_HEIGHT, rampLegend, textWidth } from "./canvas.js";

const ANGLES = Array.from({ length: 90 }, (_, step) => (step * Math.PI) / 45);

/** Each circle touches an earlier one, at the free place nearest the middle of a wide ellipse. */
function pack(radii, aspect) {
  const gap = radii[0] * 0.04;
  const placed = [{ x: 0, y: 0, r: radii[0] }];
  for (const r of radii.slice(1)) {
    const around = (other) =>
      ANGLES.map((angle) => {
        const reach = other.r + r + gap;
        return { x: other.x + reach * Math.cos(angle), y: other.y + reach * Math.sin(angle), r };
      });
    const isFree = ({ x, y }) =>
      placed.every((other) => Math.hypot(x - other.x, y - other.y) > other.r + r + gap / 2);
    const distance = ({ x, y }) => Math.hypot(x / aspect, y);
    const free = placed.flatMap(around).filter(isFree);
    placed.push(free.reduce((best, next) => (distance(next) < distance(best) ? next : best)));
  }
  return placed;
}

/** Items come largest first, with a `value` for the area, a `shade` from 0 to 1, and `lines` of text. */
export function circlePlot(width, { items, shading }) {
  const height = 300;
  const circles = pack(
    items.map(({ value }) => Math.sqrt(value)),
    width / height,
  );
  const extent = (side) => [
    -most(circles, (one) => one.r - one[side]),
    most(circles, (one) => one.r + one[side]),
  ];
  const [[left, right], [top, bottom]] = [extent("x"), extent("y")];
  const zoom = Math.min((width - 4) / (right - left), (height - 4) / (bottom - top));
  const shapes = items.map(({ shade, lines, tip, open }, at) => {
    const { x, y, r } = circles[at];
    const fitting = lines.filter((words, row) => textWidth(words) + 6 + 14 * row < 2 * r * zoom);
    const shown = fitting[0] === lines[0] ? fitting : [];
    const style = { fill: inkOnRamp(shade), "font-size": 11 };
    const disc = svg("circle", {
      r: r * zoom,
      fill: ramp(shade),
      stroke: GREY,
      "stroke-width": 0.5,
    });
    const words = shown.map((one, row) =>
      label(0, 13 * (row - (shown.length - 1) / 2), one, "middle", style),
    );
    const centre = [
      width / 2 + (x - (left + right) / 2) * zoom,
      height / 2 + (y - (top + bottom) / 2) * zoom,
    ];
    return mark(moved(...centre, disc, words), tip, open);
  });
  const key = shading && moved(0, height + 6, rampLegend(...shading));
  return canvas(width, height + (key ? RAMP_HEIGHT : 0), shapes, key);
}
