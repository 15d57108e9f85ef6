// A card with a table that can be sorted, searched, paged and saved. The address holds how it stands.

import { controlBar, scope } from "./controls.js";
import { button, card, html, notice } from "./dom.js";
import { whole } from "./format.js";
import { amend, option } from "./route.js";
import { naturally } from "./rows.js";
import { tsvButton } from "./save.js";
import { matching } from "./search.js";

/** Columns of text, of sequences and of numbers. `show` turns a value and its row into text or an element. */
export const text = (key, title, show = (value) => value) => ({ key, title, show, kind: "text" });
export const letters = (key, title, show) => ({ ...text(key, title, show), kind: "letters" });
export const number = (key, title, show = whole) => ({ key, title, show, kind: "number" });

/**
 * Columns without any value are left out. `search` is the hint in the search box, if there is to be one.
 * `related` gives further records by which a row is found, and `unsearched` says what a search cannot find.
 */
export function table({
  columns,
  rows,
  search,
  related,
  unsearched,
  controls,
  pageSize = 25,
  empty = "Nothing to show.",
  ...heading
}) {
  const { id, title } = heading;
  if (!rows.length) return card({ ...heading, counts: null, note: null }, controls, notice(empty));
  const shown = columns.filter((column) => column && rows.some((row) => row[column.key] != null));
  const state = () => tableState(id, shown);
  const arranged = () => sorted(matching(rows, state().query, related), state());
  const change = (part, value) => {
    amend({ [`${id}.page`]: null, [`${id}.${part}`]: value || null });
    refresh();
  };
  const heads = shown.map((column) => {
    const descends = () => (state().column === column ? !state().descending : column.kind === "number");
    const sort = () => change("sort", `${descends() ? "-" : ""}${column.key}`);
    return html("th", { scope: "col", class: column.kind }, button(column.title, sort));
  });
  const body = html("tbody");
  const status = html("span", { role: "status" });
  const searched = html("span", { hidden: true });
  let page = 1;
  const back = button("Previous", () => change("page", page > 2 && page - 1));
  const forth = button("Next", () => change("page", page + 1));

  function refresh() {
    const [found, { query, column, descending, wantedPage }] = [arranged(), state()];
    page = Math.max(Math.min(wantedPage, Math.ceil(found.length / pageSize)), 1);
    const start = page > 1 ? (page - 1) * pageSize : 0;
    const part = found.slice(start, start + pageSize);
    body.replaceChildren(...part.map((row) => tableRow(row, shown)));
    const span = `${whole(start + 1)}–${whole(start + part.length)} of ${whole(found.length)}`;
    const miss = ["No match. Names must be typed whole.", unsearched].filter(Boolean).join(" ");
    status.textContent = found.length ? span : miss;
    searched.replaceChildren(query && scope("search", `matching ${query}`));
    back.disabled = !start;
    forth.disabled = start + pageSize >= found.length;
    const order = descending ? "descending" : "ascending";
    for (const [at, head] of heads.entries())
      head.setAttribute("aria-sort", shown[at] === column ? order : "none");
  }

  refresh();
  const oninput = (event) => change("search", event.target.value);
  const box =
    search &&
    html("input", {
      type: "search",
      placeholder: search,
      "aria-label": search,
      value: state().query,
      oninput,
    });
  return card(
    { ...heading, tools: [heading.tools, tsvButton(title, arranged)] },
    controlBar(box, controls, searched),
    html("div", { class: "scroll" }, html("table", {}, html("thead", {}, html("tr", {}, heads)), body)),
    (search || rows.length > pageSize) &&
      html("div", { class: "pager" }, status, rows.length > pageSize && [back, forth]),
  );
}

/** From options such as reads.search=IGHV1-2, reads.sort=-copies and reads.page=3. */
function tableState(id, columns) {
  const [query, sort, page] = ["search", "sort", "page"].map((part) => option(`${id}.${part}`) ?? "");
  const column = columns.find(({ key }) => key === sort.replace(/^-/, ""));
  return { query, column, descending: sort.startsWith("-"), wantedPage: Number.parseInt(page, 10) || 1 };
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

/** Numbers go by their value and text by what is shown, with blanks last. */
function sorted(rows, { column, descending }) {
  if (!column) return rows;
  const rank = (row) => {
    const value = row[column.key];
    const seen = value == null || column.kind === "number" ? value : column.show(value, row);
    return typeof seen === "string" ? seen : value;
  };
  const compare = (a, b) => (typeof a === "number" ? a - b : naturally(a, b)) * (descending ? -1 : 1);
  const ranked = rows.map((row) => [rank(row), row]);
  return ranked.sort(([a], [b]) => (a == null) - (b == null) || compare(a, b)).map(([, row]) => row);
}
