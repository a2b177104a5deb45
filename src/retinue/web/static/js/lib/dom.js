// Builds and finds elements. A string always becomes text, never markup.

/**
 * The content of an element. Falsy values are left out, so `condition && child` is a child too.
 * @typedef {Node | string | number | false | null | undefined | Child[]} Child
 */

/**
 * The attributes of an element. Those that begin with "on" are listeners, and empty ones are left out.
 * @typedef {Listeners & Styling & { [N in AttributeName]?: AttributeValue }} Attributes
 */
/** @typedef {string | number | boolean | null} AttributeValue */
/** @typedef {{ [T in keyof EventMap as `on${T}`]?: (event: EventMap[T]) => unknown }} Listeners */
/** @typedef {HTMLElementEventMap} EventMap */
/** @typedef {{ class?: Nested<string>, style?: Record<string, string | number> }} Styling */
/**
 * @typedef {`aria-${string}` | `data-${string}` | "accept" | "alt" | "autocapitalize" | "autocomplete"
 *   | "autofocus" | "checked" | "closedby" | "controls" | "dir" | "disabled" | "download" | "for" | "height"
 *   | "hidden" | "href" | "id" | "loading" | "max" | "maxlength" | "min" | "minlength" | "multiple" | "name"
 *   | "placeholder" | "popover" | "preload" | "readonly" | "rel" | "required" | "role" | "rows" | "scope"
 *   | "selected" | "spellcheck" | "src" | "step" | "tabindex" | "target" | "title" | "type" | "value" | "width"
 * } AttributeName
 */

/**
 * Values in arrays of any depth, with falsy values in the places of those that are left out.
 * @template T
 * @typedef {T | false | 0 | "" | null | undefined | Nested<T>[]} Nested
 */

/** @typedef {keyof HTMLElementTagNameMap} Tag */
/**
 * The type of element that a selector such as "button.primary" makes.
 * @template {string} S
 * @typedef {HTMLElementTagNameMap[(S extends `${infer T}.${string}` ? T : S) & Tag]} ElementOf
 */

const PROPERTIES = new Set(["value", "checked", "selected"]);

/**
 * Flattens nested arrays, and drops the falsy values.
 * @template T
 * @param {Nested<T>} nested
 * @returns {T[]}
 */
export function flatten(nested) {
  if (Array.isArray(nested)) return nested.flatMap((inner) => flatten(inner));
  return nested ? [nested] : [];
}

/**
 * Turns children into what `append` takes.
 * @param {Child} child
 * @returns {(Node | string)[]}
 */
function toNodes(child) {
  if (Array.isArray(child)) return child.flatMap(toNodes);
  if (!child) return [];
  return [typeof child === "number" ? String(child) : child];
}

/**
 * Tells attributes from a first child.
 * @param {Attributes | Child} value
 * @returns {value is Attributes}
 */
const isAttributes = (value) => value?.constructor === Object;

/**
 * Makes an element, as in h("button.primary", { onclick }, "Save"). The attributes may be left out.
 * @template {Tag | `${Tag}.${string}`} S
 * @param {S} selector
 * @param {Attributes | Child} [first]
 * @param {Child[]} children
 * @returns {ElementOf<S>}
 */
export function h(selector, first, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.classList.add(...classes);
  element.append(...toNodes(isAttributes(first) ? children : [first, children]));
  if (isAttributes(first)) setAttributes(element, first);
  return /** @type {ElementOf<S>} */ (element);
}

/**
 * Gives a new element its attributes, listeners and styles.
 * @param {HTMLElement} element
 * @param {Attributes} attributes
 */
function setAttributes(element, { class: classes, style, ...attributes }) {
  for (const name of flatten(classes)) element.classList.add(name);
  for (const [name, value] of Object.entries(style ?? {})) element.style.setProperty(name, String(value));
  for (const [name, value] of Object.entries(attributes)) {
    if (value === undefined || value === null) continue;
    if (typeof value === "function")
      element.addEventListener(name.slice(2), /** @type {EventListener} */ (value));
    else if (PROPERTIES.has(name)) Reflect.set(element, name, value);
    else if (value !== false || name.startsWith("aria-")) element.setAttribute(name, String(value));
  }
}

/**
 * Finds an element that must be there, and throws if it is missing or of another type.
 * @template {Element} E
 * @param {string} selector
 * @param {new () => E} type
 * @param {ParentNode} [root]
 */
export function requireElement(selector, type, root = document) {
  const element = root.querySelector(selector);
  if (element instanceof type) return element;
  throw new TypeError(`The page has no ${selector}. Reload it.`);
}

/**
 * Finds the nearest element around an event's target that matches the selector.
 * @param {Event} event
 * @param {string} selector
 */
export const closestTo = ({ target }, selector) =>
  target instanceof Element ? target.closest(selector) : null;

/**
 * Replaces the content of an element, and returns the element.
 * @template {Element} E
 * @param {E} element
 * @param {Child[]} children
 */
export function fill(element, ...children) {
  element.replaceChildren(...toNodes(children));
  return element;
}

/**
 * Parses HTML. Use it only for markup of our own, and for what the server's Markdown renderer made.
 * @param {string} html
 */
export function trustedHtml(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  return template.content;
}

/**
 * Lets the arrow keys, Home and End move the focus between the matches of `selector` in `container`.
 * @template {HTMLElement} E
 * @param {E} container
 * @param {string} selector
 */
export function enableArrowKeys(container, selector) {
  container.addEventListener("keydown", (event) => {
    const stops = [...container.querySelectorAll(selector)].filter((stop) => stop instanceof HTMLElement);
    const here = event.target instanceof HTMLElement ? stops.indexOf(event.target) : -1;
    const typing = event.target instanceof HTMLInputElement;
    const to = { ArrowDown: here + 1, ArrowUp: here - 1, ...(!typing && { Home: 0, End: -1 }) }[event.key];
    if (to === undefined || here < 0 || event.altKey) return;
    event.preventDefault();
    stops.at(to % stops.length)?.focus();
  });
  return container;
}

let lastId = 0;
/** Makes an id that no other element has. */
export const newId = () => `id-${++lastId}`;

/** Whether the window has room for only the roster or a screen, as on a phone. */
export const isNarrow = () => matchMedia("(max-width: 760px)").matches;
/** Whether the main pointer is a finger. */
export const isTouch = () => matchMedia("(pointer: coarse)").matches;
