// A card with a table that can be sorted, searched, paged and saved.

import { button, card, html, notice } from "./dom.js";
import { whole } from "./format.js";
import { naturally } from "./rows.js";
import { tsvButton } from "./save.js";

const settings = new Map(); // By the table's id, so that the way back finds it as it was left.

/** Columns of text, of sequences and of numbers. `show` turns a value and its row into text or an element. */
export const text = (key, title, show = (value) => value) => ({ key, title, show, kind: "text" });
export const letters = (key, title) => ({ ...text(key, title), kind: "letters" });
export const number = (key, title, show = whole) => ({ key, title, show, kind: "number" });

/** Columns without any value are left out. `search` is the hint in the search box, if there is to be one. */
export function table({
  columns,
  rows,
  search,
  controls,
  pageSize = 25,
  empty = "Nothing to show.",
  ...heading
}) {
  const { id, title } = heading;
  if (!rows.length) return card({ ...heading, note: null }, controls, notice(empty));
  const shown = columns.filter((column) => column && rows.some((row) => row[column.key] != null));
  const state = (search && settings.get(id)) || { query: "", key: null, descending: false, page: 0 };
  settings.set(id, state);

  const change = (changes) => {
    Object.assign(state, { page: 0 }, changes);
    refresh();
  };
  const heads = shown.map(({ key, title: name, kind }) => {
    const sort = () => change({ key, descending: state.key === key ? !state.descending : kind === "number" });
    return html("th", { scope: "col", class: kind }, button(name, sort));
  });
  const body = html("tbody");
  const status = html("span", { role: "status" });
  const back = button("Previous", () => change({ page: state.page - 1 }));
  const forth = button("Next", () => change({ page: state.page + 1 }));

  function refresh() {
    const found = arrange(rows, state);
    if (state.page * pageSize >= found.length) state.page = 0;
    const start = state.page * pageSize;
    const page = found.slice(start, start + pageSize);
    body.replaceChildren(...page.map((row) => tableRow(row, shown)));
    const span = `${whole(start + 1)}–${whole(start + page.length)} of ${whole(found.length)}`;
    status.textContent = found.length ? span : "No match";
    back.disabled = !start;
    forth.disabled = start + pageSize >= found.length;
    const order = state.descending ? "descending" : "ascending";
    heads.forEach((head, at) => head.setAttribute("aria-sort", shown[at].key === state.key ? order : "none"));
  }

  refresh();
  const oninput = (event) => change({ query: event.target.value });
  const box =
    search &&
    html("input", { type: "search", placeholder: search, "aria-label": search, value: state.query, oninput });
  return card(
    { ...heading, tools: [heading.tools, tsvButton(id, title, () => arrange(rows, state))] },
    (box || controls) && html("div", { class: "controls" }, box, controls),
    html("div", { class: "scroll" }, html("table", {}, html("thead", {}, html("tr", {}, heads)), body)),
    (search || rows.length > pageSize) &&
      html("div", { class: "pager" }, status, rows.length > pageSize && [back, forth]),
  );
}

function tableRow(row, columns) {
  const cell = ({ key, show, kind }) =>
    html("td", { class: kind }, row[key] == null ? null : show(row[key], row));
  const cells = columns.map(cell);
  // A short id is a small target, so the whole row follows it, unless text was being selected.
  const lead = cells[0].querySelector("a");
  const onclick = (event) => event.target.closest("a") || String(getSelection()) || lead.click();
  return html("tr", lead ? { class: "opens", onclick } : {}, cells);
}

/** The rows that have every word of the query, in the chosen order, with blanks last. */
function arrange(rows, { query, key, descending }) {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  const found = rows.filter((row) => words.every((word) => searchable(row).includes(word)));
  const compare = (a, b) => (typeof a === "number" ? a - b : naturally(a, b)) * (descending ? -1 : 1);
  return key ? found.sort((a, b) => (a[key] == null) - (b[key] == null) || compare(a[key], b[key])) : found;
}

function searchable(row) {
  const texts = Object.values(row).filter((value) => typeof value === "string");
  return texts.join("\n").toLowerCase();
}
