// The frame of every page: its data, its heading and its views.

import { html } from "./dom.js";
import { paintFigures, tooltip } from "./figure.js";
import { currentRoute, link, option } from "./route.js";

/** The data is gzipped JSON in base 64, in which each table is a list of named columns. */
export async function loadData() {
  const packed = atob(document.getElementById("data").textContent);
  const bytes = new Uint8Array(packed.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = packed.charCodeAt(at);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  const { tables, ...data } = await new Response(stream).json();
  for (const [name, columns] of Object.entries(tables)) data[name] = toRows(columns);
  return data;
}

function toRows(columns) {
  const blank = Object.fromEntries(columns.map(([name]) => [name, null]));
  const rows = Array.from(columns[0]?.[1] ?? [], () => ({ ...blank }));
  for (const [name, values] of columns) values.forEach((value, at) => (rows[at][name] = value));
  return rows;
}

/** Each view has a `name`, a `title` and a function that gives its `content`. The first one opens. */
export function showViews(views) {
  const tabs = views.map((view) => link(view.name, {}, view.title));
  const brand = html("span", { class: "brand" }, "clonaire");
  const nav = views.length > 1 && html("nav", { "aria-label": "Views" }, tabs);
  const main = html("main", { tabindex: -1 });
  const header = html(
    "header",
    {},
    html("div", { class: "masthead" }, brand, html("h1", {}, document.title), nav),
  );
  document.body.replaceChildren(header, main, tooltip);

  let place;
  function show() {
    const view = views.find(({ name }) => name === currentRoute().view) ?? views[0];
    const stays = place === `${view.name}?${option("id")}`;
    const [focused, top] = [document.activeElement.closest("[id]")?.id, scrollY];
    place = `${view.name}?${option("id")}`;
    tabs.forEach((tab, at) => tab.setAttribute("aria-current", views[at] === view ? "page" : "false"));
    main.replaceChildren(html("div", { class: "view" }, view.content()));
    paintFigures();
    const target = (stays && document.getElementById(focused)) || main;
    if (location.hash && !header.contains(document.activeElement)) target.focus({ preventScroll: true });
    scrollTo(0, stays ? top : 0);
    main.dataset.address = location.hash;
  }

  show();
  addEventListener("hashchange", show);
  addEventListener("resize", paintFigures);
}
