// The frame of every page: its data, its heading and its views.

import { link, scopeOf } from "./controls.js";
import { html } from "./dom.js";
import { paintFigures, tooltip } from "./figure.js";
import { followPlace, holdPlace, returnToPlace } from "./place.js";
import { address, currentRoute, markShown, option } from "./route.js";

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
  for (const [name, values] of columns) {
    for (let at = 0; at < values.length; at++) rows[at][name] = values[at];
  }
  return rows;
}

/** Each view has a `name`, a `title` and a function that gives its `content`. The first one opens. */
export function showViews(views) {
  const pageTitle = document.title;
  const tabs = views.map((view) => link(view.name, {}, view.title));
  const brand = html("span", { class: "brand" }, "clonaire");
  const nav = views.length > 1 && html("nav", { "aria-label": "Views" }, tabs);
  const main = html("main", { tabindex: -1 });
  const masthead = html("div", { class: "masthead" }, brand, html("h1", {}, pageTitle), nav);
  document.body.replaceChildren(html("header", {}, masthead), main, tooltip);

  let shown;
  function show() {
    const view = views.find(({ name }) => name === currentRoute().view) ?? views[0];
    const subject = `${view.name}?${option("id")}`;
    const stay = subject === shown && holdPlace(main);
    shown = subject;
    tabs.forEach((tab, at) => {
      tab.setAttribute("aria-current", views[at] === view ? "page" : "false");
      tab.setAttribute("href", address(views[at].name));
    });
    main.replaceChildren(html("div", { class: "view" }, view.content()));
    paintFigures();
    if (nav) document.title = [view.title, ...scopeOf(), pageTitle].join(" · ");
    if (!returnToPlace(main)) (stay || start)();
    markShown();
  }

  function start() {
    if (location.hash && !masthead.contains(document.activeElement)) main.focus({ preventScroll: true });
    scrollTo(0, 0);
  }

  show();
  followPlace(main);
  addEventListener("hashchange", show);
  addEventListener("resize", paintFigures);
}
