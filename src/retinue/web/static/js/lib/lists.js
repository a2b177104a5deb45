// Keeping a list on the page in step with its data.

import { present } from "./dom.js";

const FOCUSABLE = "a, button, input, textarea, summary";
const STEP = 40;
const AHEAD = 15;
const drawn = new WeakMap();
const long = new WeakMap();

/** What `next` has in the place that `part` has in `old`. */
const counterpart = (part, old, next, selector) =>
  next.querySelectorAll(selector)[[...old.querySelectorAll(selector)].indexOf(part)];

function redraw(item, old) {
  const element = item.draw();
  for (const fold of old?.querySelectorAll("details[open]") ?? [])
    counterpart(fold, old, element, "details")?.setAttribute("open", "");
  return element;
}

/**
 * Make `parent` show the items, each a { key, draw, version?, update? }. An element stays as it is, with its
 * selection and whatever was typed into it, until its item's `version` changes.
 */
export function sync(parent, items) {
  const before = drawn.get(parent) ?? new Map();
  const after = new Map();
  const focused = document.activeElement;
  let refocus;
  for (const item of present(items)) {
    const old = before.get(item.key);
    const version = JSON.stringify(item.version);
    const element = old && old.version === version ? old.element : redraw(item, old?.element);
    if (old?.element.contains(focused))
      refocus = counterpart(focused, old.element, element, FOCUSABLE) ?? element;
    item.update?.(element);
    after.set(item.key, { element, version });
  }
  const wanted = new Set([...after.values()].map(({ element }) => element));
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  let next = parent.firstChild;
  for (const element of wanted) {
    if (element === next) next = next.nextSibling;
    else parent.insertBefore(element, next);
  }
  drawn.set(parent, after);
  if (refocus && document.activeElement !== focused) refocus.focus({ preventScroll: true });
}

/** The same, but only as far as the person has scrolled. An item may be a function that makes it. */
export function syncLong(parent, items) {
  if (!long.has(parent)) {
    const nearEnd = new IntersectionObserver((rows) => {
      if (!rows.some((row) => row.isIntersecting)) return;
      list.shown += STEP;
      syncLong(parent, list.items);
    });
    long.set(parent, { shown: STEP, nearEnd });
  }
  const list = long.get(parent);
  list.items = present(items);
  sync(
    parent,
    list.items.slice(0, list.shown).map((item) => (item instanceof Function ? item() : item)),
  );
  list.nearEnd.disconnect();
  if (list.items.length > list.shown)
    for (const row of [...parent.children].slice(-AHEAD)) list.nearEnd.observe(row);
}

/** For a list that many events in a row may change. */
export function onceAFrame(draw) {
  let frame;
  return () => (frame ??= requestAnimationFrame(() => ((frame = null), draw())));
}
