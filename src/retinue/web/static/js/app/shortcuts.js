// Keyboard shortcuts that work on every screen.

import { closestTo } from "../lib/dom.js";
import { currentRoute, navigate } from "./navigation.js";

/** Loads the palette of Ctrl+K, and opens it. */
export const showPalette = async () => (await import("../forms/palette.js")).openPalette();

/**
 * Opens the chat above or below the present one in the roster.
 * @param {1 | -1} step
 */
function stepChat(step) {
  const links = [...document.querySelectorAll("#sidebar a.row")].filter(
    (link) => link instanceof HTMLAnchorElement,
  );
  const current = links.findIndex((link) => link.ariaCurrent);
  const next = links.at(current < 0 ? 0 : (current + step) % links.length);
  if (!next) return;
  next.scrollIntoView({ block: "nearest" });
  navigate(next.hash);
}

/** Listens for the shortcuts from now on. */
export function startShortcuts() {
  addEventListener("keydown", (event) => {
    // A password manager's filling in of a form is a keydown with no key.
    if (!event.key || document.querySelector("dialog[open]")) return;
    const { key, code, altKey, ctrlKey, metaKey } = event;
    const typing = closestTo(event, "input, textarea, select, [role=menu]");
    // With a layout that is not Latin, the key's place stands for the letter.
    const isK = key === "k" || (code === "KeyK" && key > "\x7f");
    if ((ctrlKey || metaKey) && isK) showPalette();
    else if (altKey && (key === "ArrowUp" || key === "ArrowDown")) stepChat(key === "ArrowUp" ? -1 : 1);
    else {
      // Typing anywhere in a chat writes its next message.
      const letter = key.length === 1 && key !== " " && !ctrlKey && !metaKey && !altKey;
      const composer = document.querySelector(".composer textarea");
      if (letter && !typing && currentRoute().screen === "chat" && composer instanceof HTMLElement)
        composer.focus();
      return;
    }
    event.preventDefault();
  });
}
