// Dialogs and menus.

import { closestTo, enableArrowKeys, h, newId } from "./dom.js";
import { icon } from "./icons.js";
import { iconButton, textButton, withInlineCode } from "./widgets.js";

/** @import { Child } from "./dom.js" */
/** @import { IconName } from "./icons.js" */

/** @typedef {[symbol: IconName, text: string, run: () => unknown]} MenuChoice */

/**
 * Shows a dialog, which is removed when it closes. A click beside it closes it, if it holds no form.
 * @param {HTMLDialogElement} element
 */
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

/**
 * Shows a dialog with a title and a Close button.
 * @param {string} title
 * @param {Child[]} content
 * @returns {HTMLDialogElement}
 */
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

/**
 * Asks before something that cannot be undone, and does it.
 * @param {string} title
 * @param {string} text
 * @param {string} verb The text of the button that does it.
 * @param {() => unknown} run
 * @param {Child} [details] What stands below the text.
 */
export function confirmAction(title, text, verb, run, details) {
  const yes = textButton(
    verb,
    async () => {
      await run();
      element.close();
    },
    "danger",
  );
  const element = dialog(
    title,
    h("p", withInlineCode(text)),
    details,
    h(
      "div.buttons.end",
      textButton("Cancel", () => element.close()),
      yes,
    ),
  );
}

/**
 * Shows a menu at the element, or the point, that the event came from.
 * @param {MouseEvent} event
 * @param {(MenuChoice | false | 0 | "" | null)[]} choices
 */
export function menu(event, choices) {
  event.preventDefault();
  const opener = closestTo(event, "a, button");
  if (!(opener instanceof HTMLElement)) return;
  // The opener may have been redrawn by the time the menu shows.
  const [box, place] = [opener.getBoundingClientRect(), opener.closest("nav, main")];
  const items = choices
    .filter((choice) => !!choice)
    .map(([symbol, text, run]) =>
      h(
        "button",
        {
          role: "menuitem",
          class: symbol === "trash" && "danger",
          onclick: () => {
            element.hidePopover();
            return run();
          },
        },
        icon(symbol),
        text,
      ),
    );
  const element = enableArrowKeys(h("div.menu", { role: "menu", popover: "auto" }, items), "button");
  element.addEventListener("toggle", ({ newState }) => newState === "closed" && element.remove());
  element.addEventListener("keydown", ({ key }) => key === "Tab" && element.hidePopover());
  const show = () => {
    (place ?? document.body).append(element);
    opener.focus({ preventScroll: true });
    element.showPopover();
    const [x, y] =
      event.type === "contextmenu"
        ? [event.clientX, event.clientY]
        : [box.right - element.offsetWidth, box.bottom + 4];
    element.style.left = `${Math.max(8, Math.min(x, innerWidth - element.offsetWidth - 8))}px`;
    element.style.top = `${Math.max(8, Math.min(y, innerHeight - element.offsetHeight - 8))}px`;
    items[0].focus();
  };
  // While a button or a finger is still down, its release would dismiss the menu.
  if (event.buttons) addEventListener("pointerup", () => setTimeout(show), { once: true });
  else show();
}
