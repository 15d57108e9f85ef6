// A card with a drawing that fits its width, can be saved, and can be read by pointer or by keyboard.

import { card, html, notice } from "./dom.js";
import { svgButton, tsvButton } from "./save.js";

const painters = new WeakMap();
const STEPS = new Map([
  ["ArrowRight", 1],
  ["ArrowDown", 1],
  ["ArrowLeft", -1],
  ["ArrowUp", -1],
  ["PageDown", 10],
  ["PageUp", -10],
  ["End", Infinity],
  ["Home", -Infinity],
]);
export const tooltip = html("div", { class: "tooltip", hidden: true, "aria-hidden": "true" });

let tipped = null; // The mark whose value is in the tooltip.

/** `draw` takes a width and gives an SVG element. `rows` are the data behind it. The rest is for `card`. */
export function figure({ draw, rows, controls, empty = "Nothing to show.", ...heading }) {
  const { id, title } = heading;
  if (!rows.length) return card({ ...heading, counts: null, note: null }, controls, notice(empty));
  const frame = html("div", {
    id: `${id}-drawing`,
    class: "drawing",
    tabindex: 0,
    role: "group",
    "aria-label": `${title}. Arrow keys move through the values.`,
    onkeydown: (event) => pressKey(event, frame),
    onpointermove: (event) => isTouch(event) || showTip(event.target.closest(".mark"), event),
    onpointerleave: (event) => isTouch(event) || showTip(null),
    onfocusout: () => showTip(null),
  });
  answerTaps(frame);
  painters.set(frame, draw);
  const tools = [svgButton(title, () => frame.firstChild), tsvButton(title, () => rows)];
  return card({ ...heading, tools }, controls, frame);
}

/** Draw the figures whose width is new. All are measured first, so that the page is laid out once. */
export function paintFigures() {
  const frames = [...document.querySelectorAll(".drawing")].map((frame) => [frame, frame.clientWidth]);
  for (const [frame, width] of frames) {
    if (width && Number(frame.dataset.width) !== width) frame.replaceChildren(painters.get(frame)(width));
    frame.dataset.width = width;
  }
  showTip(null);
}

/** Let a shape tell its value, and perhaps lead somewhere. */
export function mark(shape, tip, open) {
  shape.setAttribute("class", open ? "mark opens" : "mark");
  shape.setAttribute("role", open ? "link" : "img");
  shape.setAttribute("aria-label", tip);
  if (open) shape.addEventListener("click", open);
  return shape;
}

function isTouch(event) {
  return event.pointerType === "touch";
}

/** A finger cannot hover, so the first tap on a mark shows its value and the second opens it. */
function answerTaps(frame) {
  let isFinger = false;
  frame.addEventListener("pointerdown", (event) => {
    isFinger = isTouch(event);
  });
  const tap = (event) => {
    const shape = event.target.closest(".mark");
    if (!isFinger || shape === tipped) return;
    event.stopPropagation();
    showTip(shape, event, shape?.matches(".opens") ? "\nTap again to open it." : "");
  };
  frame.addEventListener("click", tap, true);
}

function pressKey(event, frame) {
  if (event.key === "Enter") event.target.dispatchEvent(new MouseEvent("click"));
  if (event.key === "Escape") showTip(null);
  const marks = [...frame.querySelectorAll(".mark")];
  if (!STEPS.has(event.key) || event.altKey || !marks.length) return;
  event.preventDefault();
  const place = marks.indexOf(event.target) + STEPS.get(event.key);
  const next = marks[Math.min(Math.max(place, 0), marks.length - 1)];
  next.setAttribute("tabindex", -1);
  next.focus();
  const box = next.getBoundingClientRect();
  showTip(next, { clientX: box.x + box.width / 2, clientY: box.y + box.height / 2 });
}

function showTip(shape, point, hint = "") {
  tipped = shape;
  tooltip.hidden = !shape;
  if (!shape) return;
  tooltip.textContent = shape.getAttribute("aria-label") + hint;
  const { offsetWidth: width, offsetHeight: height } = tooltip;
  const left = Math.max(4, Math.min(point.clientX + 14, document.documentElement.clientWidth - width - 4));
  const top = point.clientY + (point.clientY + height + 20 > innerHeight ? -height - 14 : 16);
  tooltip.style.transform = `translate(${left + scrollX}px, ${top + scrollY}px)`;
}
