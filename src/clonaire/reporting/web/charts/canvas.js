// What all drawings share. Styles are attributes, so that a saved file looks the same anywhere.

import { GRID, INK, MUTED, ramp } from "../colours.js";
import { svg } from "../dom.js";
import { most } from "../rows.js";

const FONT = "Helvetica, Arial, sans-serif";
const ruler = document.createElement("canvas").getContext("2d");
ruler.font = `12px ${FONT}`;

export function canvas(width, height, ...content) {
  const style = { "font-family": FONT, "font-size": 12, fill: INK };
  return svg("svg", { width, height, viewBox: `0 0 ${width} ${height}`, ...style }, content);
}

export function moved(x, y, ...content) {
  return svg("g", { transform: `translate(${x} ${y})` }, content);
}

/** Drawings of one width as one, each below the last. */
export function stacked(drawings, gap = 24) {
  let top = 0;
  const parts = drawings.map((drawing) => {
    const part = moved(0, top, [...drawing.children]);
    top += Number(drawing.getAttribute("height")) + gap;
    return part;
  });
  return canvas(drawings[0].getAttribute("width"), top - gap, parts);
}

export function textWidth(words) {
  return ruler.measureText(words).width;
}

/** The room for the longest of some labels, up to a limit. */
export function labelWidth(names, limit) {
  return Math.ceil(Math.min(most(names, textWidth), limit));
}

/** Names often differ at either end, so the middle goes first. */
export function shortened(name, width) {
  const points = [...name];
  let shown = name;
  for (let kept = Math.min(points.length >> 1, 60); kept && textWidth(shown) > width; kept--) {
    shown = [...points.slice(0, kept), "…", ...points.slice(-kept)].join("");
  }
  return shown;
}

/** The lines of a text, broken between words to fit a width. */
export function wrapped(text, width) {
  const lines = [];
  for (const word of text.split(" ").filter(Boolean)) {
    if (lines.length && textWidth(`${lines.at(-1)} ${word}`) <= width) lines.push(`${lines.pop()} ${word}`);
    else lines.push(word);
  }
  return lines;
}

/** Text that is centred on its height. */
export function label(x, y, words, anchor = "start", attributes = {}) {
  return svg("text", { x, y, dy: "0.35em", "text-anchor": anchor, ...attributes }, words);
}

export function slanted(x, y, words, anchor, angle = -90) {
  return label(x, y, words, anchor, { transform: `rotate(${angle} ${x} ${y})` });
}

export function line(x1, y1, x2, y2, stroke = GRID, attributes = {}) {
  return svg("line", { x1, y1, x2, y2, stroke, ...attributes });
}

export function box(x, y, width, height, fill, attributes = {}) {
  return svg("rect", { x, y, width: Math.max(width, 0), height: Math.max(height, 0), fill, ...attributes });
}

/** Swatches for things with a `name` and a `colour`, in as many lines as it takes. */
export function legend(entries, width) {
  let [x, y] = [0, 8];
  const items = entries.map(({ name, colour }) => {
    const shown = shortened(name, width - 20);
    if (x && x + textWidth(shown) + 16 > width) [x, y] = [0, y + 19];
    const item = [box(x, y - 5, 10, 10, colour, { rx: 2 }), label(x + 15, y, shown)];
    x += textWidth(shown) + 30;
    return item;
  });
  return { items, height: entries.length ? y + 18 : 0 };
}

export const RAMP_HEIGHT = 40;

export function rampLegend(title, low, high, colour = ramp) {
  const steps = Array.from({ length: 24 }, (_, step) => box(6 * step, 17, 6.5, 8, colour(step / 23)));
  const start = textWidth(low) + 6;
  const muted = { fill: MUTED };
  return [
    label(0, 7, title, "start", muted),
    label(0, 21, low),
    moved(start, 0, steps),
    label(start + 150, 21, high),
  ];
}
