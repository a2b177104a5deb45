// Keeps a list on the page in step with its data.

import { flatten } from "./dom.js";

/** @import { Nested } from "./dom.js" */

/**
 * One element of a list.
 * @typedef {object} ListItem
 * @property {string | number} key It tells the item from the others in its list.
 * @property {() => HTMLElement} draw
 * @property {unknown} [version] The item is drawn again when this changes, compared as JSON.
 * @property {(element: HTMLElement) => void} [update] It is called on every sync, for changes in place.
 */

/** @typedef {Nested<ListItem>} ListItems */
/** @typedef {ListItem | (() => ListItem)} LazyListItem */
/** @typedef {Nested<LazyListItem>} LazyListItems */
/** @typedef {{ shown: number, nearEnd: IntersectionObserver, items: LazyListItem[] }} LazyList */
/** @typedef {Map<ListItem["key"], { element: HTMLElement, version: string }>} DrawnItems */

const FOCUSABLE = "a, button, input, textarea, summary";
const ROWS_PER_STEP = 40;
const ROWS_AHEAD = 15;
/** @type {WeakMap<Element, DrawnItems>} */
const drawn = new WeakMap();
/** @type {WeakMap<Element, LazyList>} */
const lazyLists = new WeakMap();

/**
 * Finds the element that has the same place in `next` as `part` has in `old`.
 * @param {Element} part
 * @param {Element} old
 * @param {Element} next
 * @param {string} selector
 * @returns {Element | undefined}
 */
const counterpart = (part, old, next, selector) =>
  next.querySelectorAll(selector)[[...old.querySelectorAll(selector)].indexOf(part)];

/**
 * Draws an item, and unfolds what was unfolded in its old element.
 * @param {ListItem} item
 * @param {HTMLElement} [old]
 */
function redraw(item, old) {
  const element = item.draw();
  if (!old) return element;
  for (const fold of old.querySelectorAll("details[open]"))
    counterpart(fold, old, element, "details")?.setAttribute("open", "");
  return element;
}

/**
 * Makes `parent` show the items. An element stays as it is, with its selection and whatever was typed into
 * it, until its item's `version` changes.
 * @param {Element} parent
 * @param {ListItems} items
 */
export function syncList(parent, items) {
  const before = drawn.get(parent);
  /** @type {DrawnItems} */
  const after = new Map();
  const focused = document.activeElement;
  let refocus;
  for (const item of flatten(items)) {
    const old = before?.get(item.key);
    const version = JSON.stringify(item.version);
    const element = old && old.version === version ? old.element : redraw(item, old?.element);
    if (focused && old?.element.contains(focused))
      refocus = counterpart(focused, old.element, element, FOCUSABLE) ?? element;
    item.update?.(element);
    after.set(item.key, { element, version });
  }
  /** @type {Set<Element>} */
  const wanted = new Set([...after.values()].map(({ element }) => element));
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  let next = parent.firstChild;
  for (const element of wanted) {
    if (element === next) next = element.nextSibling;
    else parent.insertBefore(element, next);
  }
  drawn.set(parent, after);
  if (refocus instanceof HTMLElement && document.activeElement !== focused)
    refocus.focus({ preventScroll: true });
}

/**
 * Makes `parent` show the items, but only as far as the person has scrolled.
 * @param {Element} parent
 * @param {LazyListItems} items An item may be a function that makes it.
 */
export function syncLazyList(parent, items) {
  const list = lazyLists.get(parent) ?? startLazyList(parent);
  list.items = flatten(items);
  syncList(
    parent,
    list.items.slice(0, list.shown).map((item) => (item instanceof Function ? item() : item)),
  );
  list.nearEnd.disconnect();
  if (list.items.length > list.shown)
    for (const row of [...parent.children].slice(-ROWS_AHEAD)) list.nearEnd.observe(row);
}

/**
 * Starts to show more of a list whenever its end comes into view.
 * @param {Element} parent
 */
function startLazyList(parent) {
  const nearEnd = new IntersectionObserver((rows) => {
    if (!rows.some((row) => row.isIntersecting)) return;
    list.shown += ROWS_PER_STEP;
    syncLazyList(parent, list.items);
  });
  /** @type {LazyList} */
  const list = { shown: ROWS_PER_STEP, nearEnd, items: [] };
  lazyLists.set(parent, list);
  return list;
}

/**
 * Wraps `draw` so that any number of calls make it run once, before the next frame.
 * @param {() => void} draw
 */
export function onceAFrame(draw) {
  let requested = false;
  return () => {
    if (requested) return;
    requested = true;
    requestAnimationFrame(() => {
      requested = false;
      draw();
    });
  };
}
