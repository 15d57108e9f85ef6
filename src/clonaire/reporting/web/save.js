// Saving figures and their data.

import { button, html } from "./dom.js";

export function saveFile(name, type, text) {
  const href = URL.createObjectURL(new Blob([text], { type }));
  html("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** A spreadsheet would run text that starts like a formula, even inside quotes. An apostrophe stops that. */
function tsvCell(value) {
  if (typeof value === "boolean") return value ? "T" : "F";
  if (typeof value !== "string") return value ?? "";
  if (/^-[\d.]*$/.test(value)) return value; // A gap, or a time point such as -7.
  return value.replace(/[\t\r\n]/g, " ").replace(/^(?=\s*[=+\-@"])/, "'");
}

export function tsvButton(name, title, rows) {
  const save = () => {
    const all = rows();
    const columns = Object.keys(all[0] ?? {});
    const lines = [columns, ...all.map((row) => columns.map((column) => row[column]))];
    const text = lines.map((cells) => `${cells.map(tsvCell).join("\t")}\n`).join("");
    saveFile(`${name}.tsv`, "text/tab-separated-values", text);
  };
  return button("TSV", save, { "aria-label": `Save as TSV: ${title}` });
}

export function svgButton(name, title, drawing) {
  // XML has no way to spell control characters.
  const markup = () =>
    new XMLSerializer().serializeToString(drawing()).replace(/[\0-\x08\v\f\x0e-\x1f]/g, " ");
  const save = () => saveFile(`${name}.svg`, "image/svg+xml", markup());
  return button("SVG", save, { "aria-label": `Save as SVG: ${title}` });
}
