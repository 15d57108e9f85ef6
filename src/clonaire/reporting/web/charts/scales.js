// A scale takes a value to a fraction of its axis, and has ticks.

import { GREY, MUTED } from "../colours.js";
import { compact } from "../format.js";
import { label, line, slanted, textWidth } from "./canvas.js";

/** Widened to round ends. `finest` is the smallest step: 1 for counts. */
export function linear(low, high, format = compact, { count = 5, finest = 0 } = {}) {
  const rough = Math.max((high - low || 1) / count, finest);
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * [1, 2, 5, 10].find((times) => unit * times >= rough * 0.999);
  const first = Math.floor(low / step + 1e-9);
  const steps = Math.max(Math.ceil(high / step - 1e-9) - first, 1);
  const ticks = Array.from({ length: steps + 1 }, (_, at) => (first + at) * step);
  return { at: (value) => (value / step - first) / steps, ticks, format };
}

/** Widened to round ends. What is under the lowest lies on it. */
export function logarithmic(low, high, format = compact) {
  const first = Math.floor(Math.log10(low));
  const powers = Array.from(
    { length: Math.ceil(Math.log10(high)) - first + 2 },
    (_, at) => 10 ** (first + at),
  );
  const round = powers.flatMap((power) => (high > 200 * low ? [1] : [1, 2, 5]).map((times) => times * power));
  const start = Math.max(
    round.findLastIndex((tick) => tick <= low),
    0,
  );
  const ticks = round.slice(
    start,
    Math.max(
      round.findIndex((tick) => tick >= high),
      start + 1,
    ) + 1,
  );
  const at = (value) => Math.max(Math.log(value / ticks[0]), 0) / Math.log(ticks.at(-1) / ticks[0]);
  return { at, ticks, format };
}

/** A logarithmic scale has no zero, so this one has a tick for it below all the others. */
export function withZero(scale) {
  const room = 0.12;
  const at = (value) => (value ? room + (1 - room) * scale.at(value) : 0);
  return { at, ticks: [0, ...scale.ticks], format: scale.format };
}

/** For whole numbers that are drawn as columns: there is half a column of room at either end. */
export function columnScale(low, high) {
  const scale = linear(low, Math.max(high, low + 5), compact, { count: 8, finest: 1 });
  const span = scale.ticks.at(-1) - scale.ticks[0];
  return { ...scale, at: (value) => (scale.at(value) * span + 0.6) / (span + 1.2) };
}

/** The values are places in a list of names. */
export function ordinal(names) {
  return {
    at: (place) => (place + 0.5) / names.length,
    ticks: [...names.keys()],
    format: (place) => names[place],
  };
}

/** Below a plot whose corner is at 0, 0. Where ticks would touch, some are passed over. */
export function bottomAxis(scale, width, height, title, { grid = false } = {}) {
  let end = -Infinity;
  const ticks = scale.ticks.map((tick) => {
    const [x, words] = [scale.at(tick) * width, scale.format(tick)];
    if (x - textWidth(words) / 2 < end) return null;
    end = x + textWidth(words) / 2 + 8;
    const rule = grid ? line(x, 0, x, height) : line(x, height, x, height + 4, GREY);
    return [rule, label(x, height + 13, words, "middle", { fill: MUTED })];
  });
  return [ticks, title && label(width / 2, height + 32, title, "middle", { fill: MUTED })];
}

export function leftAxis(scale, width, height, title, margin) {
  const ticks = scale.ticks.map((tick, at) => {
    const y = (1 - scale.at(tick)) * height;
    return [
      line(0, y, width, y, at ? undefined : GREY),
      label(-6, y, scale.format(tick), "end", { fill: MUTED }),
    ];
  });
  const name = slanted(7 - margin, height / 2, title, "middle");
  name.setAttribute("fill", MUTED);
  return [ticks, name];
}
