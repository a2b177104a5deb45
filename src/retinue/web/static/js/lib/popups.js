// Dialogs and menus.

import { arrowKeys, h, newId } from "./dom.js";
import { icon } from "./icons.js";
import { action, iconButton, prose } from "./widgets.js";

/** Shows a dialog, which is removed when it closes. A click beside it closes it, if it holds no form. */
export function modal(element) {
  element.addEventListener("close", () => element.remove());
  element.addEventListener(
    "click",
    ({ target }) => target === element && !element.querySelector("form") && element.close(),
  );
  document.body.append(element);
  element.showModal();
  return element;
}

export function dialog(title, ...content) {
  const id = newId();
  const close = iconButton("close", "Close", () => element.close());
  const element = h(
    "dialog.dialog",
    { "aria-labelledby": id },
    h("div", h("h2", { id }, title), content, close),
  );
  return modal(element);
}

/** Asks before something that cannot be undone, and does it. */
export function confirm(title, text, verb, run) {
  const yes = action(verb, async () => (await run(), element.close()), "danger");
  const element = dialog(
    title,
    h("p", prose(text)),
    h(
      "div.buttons.end",
      action("Cancel", () => element.close()),
      yes,
    ),
  );
}

/** A menu of [icon, text, run] at the element, or the point, that the event came from. */
export function menu(event, choices) {
  event.preventDefault();
  const opener = event.target.closest("a, button");
  // The opener may have been redrawn by the time the menu shows.
  const [box, place] = [opener.getBoundingClientRect(), opener.closest("nav, main")];
  const items = choices.filter(Boolean).map(([symbol, text, run]) =>
    h(
      "button",
      {
        role: "menuitem",
        class: symbol === "trash" && "danger",
        onclick: () => (element.hidePopover(), run()),
      },
      icon(symbol),
      text,
    ),
  );
  const element = arrowKeys(h("div.menu", { role: "menu", popover: "auto" }, items), "button");
  element.addEventListener("toggle", ({ newState }) => newState === "closed" && element.remove());
  element.addEventListener("keydown", ({ key }) => key === "Tab" && element.hidePopover());
  // While a button or a finger is still down, its release would dismiss the menu.
  if (event.buttons) addEventListener("pointerup", () => setTimeout(show), { once: true });
  else show();

  function show() {
    place.append(element);
    opener.focus({ preventScroll: true });
    element.showPopover();
    const [x, y] =
      event.type === "contextmenu"
        ? [event.clientX, event.clientY]
        : [box.right - element.offsetWidth, box.bottom + 4];
    element.style.left = `${Math.max(8, Math.min(x, innerWidth - element.offsetWidth - 8))}px`;
    element.style.top = `${Math.max(8, Math.min(y, innerHeight - element.offsetHeight - 8))}px`;
    items[0].focus();
  }
}
