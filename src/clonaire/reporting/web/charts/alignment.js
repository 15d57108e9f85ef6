// Sequences letter by letter, in blocks as wide as the card.

import { MUTED } from "../colours.js";
import { svg } from "../dom.js";
import { mark } from "../figure.js";
import { box, canvas, label, labelWidth, moved, shortened, textWidth } from "./canvas.js";

const LETTER_WIDTH = 7.6;
const LINE_HEIGHT = 16;
const MONOSPACE = "Menlo, Consolas, 'Liberation Mono', monospace";
const BAND_FILLS = [
  [/^CDR|^D$/, "#bfe0f5"],
  [/^N/, "#fff"],
  [/^/, "#e9edf0"],
];

function bandLine(names) {
  const starts = [...names.keys()].filter((at) => !at || names[at] !== names[at - 1]);
  return starts.map((start, run) => {
    const [name, size] = [names[start], ((starts[run + 1] ?? names.length) - start) * LETTER_WIDTH];
    if (!name) return null;
    const [, fill] = BAND_FILLS.find(([pattern]) => pattern.test(name));
    const words = textWidth(name) < size + 2 && label(size / 2, 0, name, "middle", { "font-size": 10 });
    return moved(
      start * LETTER_WIDTH,
      0,
      box(0.5, -6.5, size - 1, 13, fill, { stroke: "#d3dae0", rx: 2 }),
      words,
    );
  });
}

function rulerLine(numbers) {
  const style = { "font-size": 10, fill: MUTED };
  return numbers.map((words, at) => words && label((at + 0.5) * LETTER_WIDTH, 1, words, "middle", style));
}

function letterLine(cells, faint) {
  const lit = cells.map(
    ({ tip }, at) => tip && mark(box(at * LETTER_WIDTH, -7, LETTER_WIDTH, 14, "#f9d488"), tip),
  );
  const shown = cells.map(({ letter }, at) => ({ letter, at })).filter(({ letter }) => letter !== " ");
  const x = shown.map(({ at }) => (at * LETTER_WIDTH + 0.2).toFixed(1)).join(" ") || 0;
  const style = { "font-family": MONOSPACE, fill: faint && MUTED, "pointer-events": "none" };
  return [lit, label(x, 0, shown.map(({ letter }) => letter).join(""), "start", style)];
}

/**
 * A row has a `name`, and for each column a name in `band`, a number in `ruler` or a `letter` in `cells`.
 * A cell with a `tip` is lit. A row may have `positions`, of which each block shows its first, and a text
 * for its `end`.
 */
export function alignmentPlot(width, { rows, length }) {
  const numbers = rows.some(({ positions }) => positions) ? 30 : 0;
  const left =
    labelWidth(
      rows.map(({ name }) => name),
      Math.min(width * 0.26, 160),
    ) +
    10 +
    numbers;
  const blocks = Math.ceil(
    length / Math.floor((width - left - (rows.some(({ end }) => end) ? 30 : 0)) / LETTER_WIDTH),
  );
  const size = Math.ceil(length / blocks);
  const pitch = LINE_HEIGHT * (rows.length + 1);
  const drawn = Array.from({ length: blocks }, (_, block) =>
    rows.map(({ name, band, ruler, cells, positions, faint, end }, row) => {
      const part = (values) => values.slice(block * size, (block + 1) * size);
      const heading = svg(
        "g",
        { fill: MUTED, "font-size": 11 },
        label(-left, 0, shortened(name, left - 6 - numbers)),
      );
      if (positions) heading.append(label(-6, 0, part(positions).find(Boolean), "end"));
      if (end && block === blocks - 1)
        heading.append(label(part(cells).length * LETTER_WIDTH + 26, 0, end, "end"));
      const content = cells
        ? letterLine(part(cells), faint)
        : band
          ? bandLine(part(band))
          : rulerLine(part(ruler));
      return moved(left, block * pitch + (row + 0.5) * LINE_HEIGHT, heading, content);
    }),
  );
  return canvas(width, blocks * pitch - LINE_HEIGHT + 2, drawn);
}
