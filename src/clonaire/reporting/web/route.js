// The address holds the whole state of a view, as in #lineages?sample=day7&lineages.sort=-mutation.
// Nothing else remembers a choice, so Back, reloading and bookmarks all show what was there.

/** These choices follow the reader from one view to the next. */
const CARRIED = ["subject", "sample", "locus", "unit"];

export function currentRoute() {
  const [view, query] = location.hash.slice(1).split("?");
  return { view, options: Object.fromEntries(new URLSearchParams(query)) };
}

export function option(name) {
  return currentRoute().options[name] ?? null;
}

function spelled(view, options) {
  const query = String(new URLSearchParams(Object.entries(options).filter(([, value]) => value != null)));
  return `#${view}${query && "?"}${query}`;
}

function optionsWhere(isKept) {
  return Object.fromEntries(Object.entries(currentRoute().options).filter(([name]) => isKept(name)));
}

/** A table with the name of its view keeps its search and order while one of its rows is open. */
export function address(view, options = {}) {
  const kept = optionsWhere((name) => CARRIED.includes(name) || name.startsWith(`${view}.`));
  return spelled(view, { ...options, ...kept, ...options });
}

/** Go to a view. */
export function visit(view, options) {
  location.hash = address(view, options);
}

/** Draw this view again with some options changed, as a step that Back undoes. Null removes an option. */
export function choose(changes) {
  const kept = optionsWhere((name) => !name.endsWith(".page"));
  location.hash = spelled(currentRoute().view, { ...kept, ...changes });
}

/** Record a small change, such as a typed letter, without a step for Back. The caller shows it itself. */
export function amend(changes) {
  const { view, options } = currentRoute();
  history.replaceState(history.state, "", spelled(view, { ...options, ...changes }));
  markShown();
}

/** Lets a program that drives the page know that it shows its address. */
export function markShown() {
  document.body.dataset.address = location.hash;
}
