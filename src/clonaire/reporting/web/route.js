// What is shown lives in the address, as in #lineages?id=7, so that Back and bookmarks work.

import { html } from "./dom.js";

export function currentRoute() {
  const [view, query] = location.hash.slice(1).split("?");
  return { view, options: new URLSearchParams(query) };
}

export function option(name) {
  return currentRoute().options.get(name);
}

export function address(view, options = {}) {
  const query = String(new URLSearchParams(Object.entries(options).filter(([, value]) => value != null)));
  return `#${view}${query && "?"}${query}`;
}

export function link(view, options, ...content) {
  return html("a", { href: address(view, options) }, content);
}

export function visit(view, options) {
  location.hash = address(view, options);
}

/** Stay in the view, with some options changed. */
export function choose(changes) {
  const { view, options } = currentRoute();
  visit(view, { ...Object.fromEntries(options), ...changes });
}

/** The chosen value of an option, by default the first, and a menu for it if there is a choice. */
export function picker(name, title, values, show = (value) => value) {
  const value = values.find((one) => one === option(name)) ?? values[0];
  const items = values.map((one) => html("option", { selected: one === value }, show(one)));
  const onchange = (event) => choose({ [name]: values[event.target.selectedIndex] });
  const menu = html("select", { id: `pick-${name}`, onchange }, items);
  return [value, values.length > 1 && html("label", {}, html("span", {}, title), menu)];
}

export function controlBar(...menus) {
  return menus.some(Boolean) && html("div", { class: "controls" }, menus);
}
