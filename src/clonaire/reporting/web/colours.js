// Okabe and Ito's colours, some of Paul Tol's, and one ramp that runs from light to dark: both survive colour blindness.

export const INK = "#1c2630";
export const MUTED = "#5a6673";
export const GRID = "#e4e8ec";
export const GREY = "#b4bcc4";
export const BLUE = "#0072b2";
export const ORANGE = "#e69f00";
export const PALETTE = [
  BLUE,
  ORANGE,
  "#009e73",
  "#cc79a7",
  "#56b4e9",
  "#d55e00",
  "#332288",
  "#c9bb1c",
  "#882255",
  "#44aa99",
  "#117733",
  "#aa4499",
];
const ISOTYPES = ["IGHM", "IGHG", "IGHA", "IGHD", "IGHE"];

const RAMP = [
  [232, 243, 214],
  [143, 208, 190],
  [52, 156, 190],
  [32, 88, 163],
  [12, 32, 92],
];

export function ramp(fraction) {
  const at = Math.min(Math.max(fraction || 0, 0), 1) * (RAMP.length - 1);
  const low = Math.min(Math.floor(at), RAMP.length - 2);
  const channels = RAMP[low].map((from, channel) => from + (RAMP[low + 1][channel] - from) * (at - low));
  return `rgb(${channels.map(Math.round)})`;
}

export function inkOnRamp(fraction) {
  return fraction > 0.58 ? "#fff" : "#000";
}

/** Colours are never used twice: what comes after the last one is grey. */
export function colourAt(place) {
  return PALETTE[place] ?? GREY;
}

/** A legend for these isotypes. The five classes have the same colours in every figure. */
export function isotypeKey(names) {
  const order = [...ISOTYPES, ...names.filter((name) => !ISOTYPES.includes(name)).sort()];
  return order.map((name, at) => ({ name, colour: colourAt(at) })).filter(({ name }) => names.includes(name));
}
