// Saving figures and their data. Each file is named for what it holds, and says so inside.

import { canvas, label, moved, wrapped } from "./charts/canvas.js";
import { MUTED } from "./colours.js";
import { scopeOf } from "./controls.js";
import { button, html, svg } from "./dom.js";

const LONGEST_PART = 40; // Characters of a file's name that one sample or title may take.
const CAPTION_LINE = 16;
let wordForCopies = "copies";

/** Saved columns use the screen's word for `copies`, such as "molecules". */
export function callCopies(word) {
  wordForCopies = word;
}

/** What the card around an element says of itself. */
function caption(element) {
  const card = element.closest(".card");
  const words = (selector) => card.querySelector(selector)?.textContent;
  const [title, about] = [words("h2"), scopeOf(card).filter((one) => one !== words("h2"))];
  const tidy = (part) => [...part.replace(/[^\p{L}\p{N}_.]+/gu, "-")].slice(0, LONGEST_PART).join("");
  const basis = [words(".counts"), `From ${document.querySelector("h1").textContent}`];
  return {
    stem: [title, ...about].map((part) => tidy(part).replace(/^[-.]+|[-.]+$/g, "")).join("_"),
    heading: about.length ? `${title}: ${about.join(", ")}` : title,
    basis: `${basis.filter(Boolean).join(". ")}.`,
    note: words(".note"),
  };
}

/** A button for a card's tools. `content` gets the card's caption, and gives the text of the file. */
export function saveButton({ kind, extension, type = "text/plain", title }, content) {
  const save = (event) => {
    const about = caption(event.target);
    const href = URL.createObjectURL(new Blob([content(about)], { type }));
    html("a", { href, download: `${about.stem}.${extension}` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  };
  return button(kind, save, { "aria-label": `Save as ${kind}: ${title}` });
}

/** A spreadsheet would run text that starts like a formula, even inside quotes. An apostrophe stops that. */
function tsvCell(value) {
  if (typeof value === "boolean") return value ? "T" : "F";
  if (typeof value !== "string") return value ?? "";
  if (/^-[\d.]*$/.test(value)) return value; // A gap, or a time point such as -7.
  return value.replace(/[\t\r\n]/g, " ").replace(/^(?=\s*[=+\-@"])/, "'");
}

/** The caption is a last column, because a line of comment would trip up spreadsheets and R. */
export function tsvButton(title, rows) {
  return saveButton({ kind: "TSV", extension: "tsv", type: "text/tab-separated-values", title }, (about) => {
    const all = rows();
    const columns = Object.keys(all[0] ?? {});
    const names = columns.map((column) => column.replace(/^copies(?=_|$)/, wordForCopies));
    const source = `${about.heading}. ${about.basis}`;
    const lines = [[...names, "caption"], ...all.map((row) => [...columns.map((key) => row[key]), source])];
    return lines.map((cells) => `${cells.map(tsvCell).join("\t")}\n`).join("");
  });
}

/** A copy of a drawing, under its title and notes. */
function captioned(drawing, { heading, basis, note }) {
  const [width, height] = ["width", "height"].map((side) => Number(drawing.getAttribute(side)));
  const styled = (words, style) => wrapped(words ?? "", width * 0.92).map((line) => [line, style]);
  const lines = [
    ...styled(heading, { "font-weight": "bold" }),
    ...styled(basis),
    ...styled(note, { fill: MUTED }),
  ];
  const top = CAPTION_LINE * (lines.length + 1);
  const words = lines.map(([line, style], at) => label(0, CAPTION_LINE * (at + 0.5), line, "start", style));
  const shapes = [...drawing.cloneNode(true).children];
  return canvas(width, top + height, svg("title", {}, heading), words, moved(0, top, shapes));
}

export function svgButton(title, drawing) {
  return saveButton({ kind: "SVG", extension: "svg", type: "image/svg+xml", title }, (about) => {
    const markup = new XMLSerializer().serializeToString(captioned(drawing(), about));
    return markup.replace(/\p{Cc}/gu, " "); // XML has no way to spell most control characters.
  });
}
