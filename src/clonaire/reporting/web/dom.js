// Elements are built node by node and never from markup, so users' text stays text.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return element;
}

export function html(name, attributes = {}, ...children) {
  return fill(document.createElement(name), attributes, children);
}

export function svg(name, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", name), attributes, children);
}

export function button(text, onclick, attributes = {}) {
  return html("button", { type: "button", onclick, ...attributes }, text);
}

/** Pairs of a name and a value. Those without a value are left out. */
export function facts(pairs, kind = "facts") {
  const known = pairs.filter(([, value]) => value != null && value !== "" && value !== false);
  const items = known.map(([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, value)));
  return html("dl", { class: kind }, items);
}

export function notice(...content) {
  return html("p", { class: "notice" }, content);
}

export function alarm(title, lines, kind = "") {
  const items = lines.map((line) => html("li", {}, line));
  return html("section", { class: `alarm ${kind}` }, html("h2", {}, title), html("ul", {}, items));
}

/** A short label beside a name. Its `kind` may be "warm" or "grave". */
export function tag(words, kind = "") {
  return html("span", { class: `tag ${kind}` }, words);
}

/**
 * `counts` says what the card rests on and how many that is, as in "1,204 molecules".
 * A `note` may be a list of sentences, of which those that are false are left out.
 * `ignores` lists the options of the view that have no bearing on this card.
 */
export function card({ id, title, counts, note, tools, half, ignores }, ...content) {
  const sentences = [note].flat(Infinity).filter(Boolean).join(" ");
  const names = html("div", {}, html("h2", {}, title), counts && html("p", { class: "counts" }, counts));
  return html(
    "section",
    { id, class: half ? "card half" : "card", "data-ignores": ignores?.join(" ") },
    html("div", { class: "card-head" }, names, tools && html("div", { class: "tools" }, tools)),
    sentences ? html("p", { class: "note" }, sentences) : null,
    content,
  );
}
