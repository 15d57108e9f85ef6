// The reader's place in a view: how far it is scrolled, and what has the focus.
// It belongs to one step of the browser's history and not to a bookmark, so it is kept with that step.

const FOCUSABLE = "a, button, select, input, summary, .mark, .drawing";
const SCROLL_PAUSE = 200; // Milliseconds. Browsers refuse to change their history very often.

/** The same address gives the same elements, so their places among their siblings find one again. */
function pathTo(element, root) {
  if (element === root) return [];
  return [...pathTo(element.parentElement, root), [...element.parentElement.children].indexOf(element)];
}

/** From now on, note the place before anything can lead away from it. */
export function followPlace(root) {
  let timer;
  const keep = (target) => {
    clearTimeout(timer);
    const focused = target.closest(FOCUSABLE);
    const focus = root.contains(focused) ? pathTo(focused, root) : [];
    history.replaceState({ top: scrollY, focus }, "");
  };
  history.scrollRestoration = "manual";
  for (const kind of ["click", "change"]) addEventListener(kind, (event) => keep(event.target), true);
  addEventListener("scroll", () => {
    clearTimeout(timer);
    timer = setTimeout(() => keep(document.activeElement), SCROLL_PAUSE);
  });
}

/** Go to the place that was noted for this step of the history. Gives false if it is a new step. */
export function returnToPlace(root) {
  if (!history.state) return false;
  const target = history.state.focus.reduce((parent, at) => parent?.children[at], root) ?? root;
  if (target.matches(".mark")) target.setAttribute("tabindex", -1);
  target.focus({ preventScroll: true });
  scrollTo(0, history.state.top);
  return true;
}

/** Call this before a view is drawn again, and its result afterwards. The card in use stays in sight. */
export function holdPlace(root) {
  const [top, { activeElement }] = [scrollY, document];
  const [control, card] = ["[id]", ".card"].map((selector) => activeElement.closest(selector)?.id);
  return () => {
    (document.getElementById(control) ?? root).focus({ preventScroll: true });
    scrollTo(0, top);
    const used = document.getElementById(card);
    if (used?.getBoundingClientRect().top < 0) used.scrollIntoView();
  };
}
