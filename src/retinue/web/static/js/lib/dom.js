// Building elements. A string always becomes text, never markup.

const PROPERTIES = new Set(["value", "checked", "selected"]);

export const present = (children) => children.flat(Infinity).filter(Boolean);

/** h("button.primary", { onclick }, "Save"). The attributes may be left out; so are empty children. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  element.append(...present(children));
  for (const [name, value] of Object.entries(attributes)) {
    if (value === undefined || value === null) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") for (const pair of Object.entries(value)) element.style.setProperty(...pair);
    else if (name === "class") classes.push(...present([value]));
    else if (PROPERTIES.has(name)) element[name] = value;
    else if (value !== false || name.startsWith("aria-")) element.setAttribute(name, value);
  }
  if (classes.length) element.classList.add(...classes);
  return element;
}

export function fill(element, ...children) {
  element.replaceChildren(...present(children));
  return element;
}

/** Only for markup of our own, and for what the server's Markdown renderer made. */
export function trusted(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  return template.content;
}

/** Lets the arrow keys, Home and End move the focus between the matches of `selector` in `container`. */
export function arrowKeys(container, selector) {
  container.addEventListener("keydown", (event) => {
    const stops = [...container.querySelectorAll(selector)];
    const here = stops.indexOf(event.target);
    const typing = event.target.matches("input");
    const to = { ArrowDown: here + 1, ArrowUp: here - 1, ...(!typing && { Home: 0, End: -1 }) }[event.key];
    if (to === undefined || here < 0 || event.altKey) return;
    event.preventDefault();
    stops.at(to % stops.length).focus();
  });
  return container;
}

let lastId = 0;
export const newId = () => `id-${++lastId}`;

export const isNarrow = () => matchMedia("(max-width: 760px)").matches;
export const isTouch = () => matchMedia("(pointer: coarse)").matches;
