// Numbers and names as people read them.

const numberFormat = (options) => {
  const { format } = new Intl.NumberFormat("en", options);
  return (value) => (value == null ? "" : format(value));
};

export const whole = numberFormat({ maximumFractionDigits: 0 });
export const compact = numberFormat({ notation: "compact", maximumSignificantDigits: 3 });
export const rounded = numberFormat({
  maximumSignificantDigits: 3,
  maximumFractionDigits: 0,
  roundingPriority: "morePrecision",
});
export const roundPercent = numberFormat({ style: "percent", maximumSignificantDigits: 3 });
export const fixed = (digits) =>
  numberFormat({ minimumFractionDigits: digits, maximumFractionDigits: digits });
export const signed = numberFormat({
  signDisplay: "exceptZero",
  minimumFractionDigits: 1,
  maximumFractionDigits: 1,
});

const twoDigits = numberFormat({ maximumSignificantDigits: 2 });

/** Only none reads as 0.0%, and only all as 100.0%. */
export function percent(share) {
  if (share == null || Number.isNaN(share)) return "";
  if (share >= 0.9995 && share < 1 - 1e-6) return ">99.9%";
  return `${(share > 0 && share < 0.001 ? twoDigits : fixed(1))(100 * share)}%`;
}

export function identity(share) {
  return share == null ? "" : `${(100 * share).toFixed(2)}%`;
}

export function probability(value) {
  return value > 0 && value < 0.001 ? value.toExponential(0) : fixed(3)(value);
}

export function counted(count, one, many = `${one}s`) {
  return `${whole(count)} ${whole(count) === "1" ? one : many}`;
}

/** The sentence for a figure or table that holds only a part, or else false. */
export function onlyPart(shown, all, things, which) {
  return shown < all && `Only ${whole(shown)} of ${whole(all)} ${things} are shown: ${which}.`;
}

export function capital(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

export function geneOf(call) {
  return call?.split(",")[0].split("*")[0];
}

export function alternatives(call) {
  return call?.replaceAll(",", " or ");
}

/** From a cell of the form `label:support,...`. */
export function supports(cell) {
  return (cell ? cell.split(",") : []).map((item) => {
    const colon = item.lastIndexOf(":");
    return { label: item.slice(0, colon), support: Number(item.slice(colon + 1)) };
  });
}
