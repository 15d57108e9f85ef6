// Links, menus and folds. Each reads its state from the address and writes it there.

import { html } from "./dom.js";
import { address, amend, choose, option } from "./route.js";

/** The address is worked out again at the click, because a table may have amended it since. */
export function link(view, options, ...content) {
  const onclick = (event) => event.currentTarget.setAttribute("href", address(view, options));
  return html("a", { href: address(view, options), onclick }, content);
}

/** Names what is shown, such as "Lineage 7", in the titles of bookmarks and of saved files. */
export function scope(name, words) {
  return html("span", { hidden: true, "data-scope": name }, words);
}

/** The words of each `scope` that applies to a card, or without a card to the whole view. */
export function scopeOf(card = null) {
  const ignored = card?.dataset.ignores?.split(" ") ?? [];
  const applies = (one) =>
    [null, card].includes(one.closest(".card")) && !ignored.includes(one.dataset.scope);
  return [...document.querySelectorAll("[data-scope]")].filter(applies).map((one) => one.textContent);
}

/** A menu, which is hidden if there is nothing to choose. `changes` gives the options that a value sets. */
export function menu({ name, title, values, value, show = (one) => one, changes }) {
  const items = values.map((one) => html("option", { selected: one === value }, show(one)));
  const onchange = (event) => choose(changes(values[event.target.selectedIndex]));
  const select = values.length > 1 && html("select", { id: `pick-${name}`, onchange }, items);
  const chosen = values.length > 0 && scope(name, show(value));
  return html("label", { hidden: !select }, html("span", {}, title), select, chosen);
}

/** The chosen value of an option, by default the first, and its menu. */
export function picker(name, title, values, show) {
  const value = values.find((one) => one === option(name)) ?? values[0];
  return [value, menu({ name, title, values, value, show, changes: (one) => ({ [name]: one }) })];
}

export function controlBar(...controls) {
  return html("div", { class: "controls", hidden: controls.every((one) => !one || one.hidden) }, controls);
}

export function fold(name, summary, ...content) {
  const ontoggle = ({ target }) => target.isConnected && amend({ [name]: target.open ? "open" : null });
  return html("details", { open: option(name) != null, ontoggle }, html("summary", {}, summary), content);
}
