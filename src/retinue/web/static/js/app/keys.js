// Shortcuts that work on every screen.

import { go, here } from "./router.js";

export const jump = async () => (await import("../forms/palette.js")).openPalette();

function stepChat(step) {
  const links = [...document.querySelectorAll("#sidebar a.row")];
  const current = links.findIndex((link) => link.ariaCurrent);
  const next = links.at(current < 0 ? 0 : (current + step) % links.length);
  if (!next) return;
  next.scrollIntoView({ block: "nearest" });
  go(next.hash);
}

export function listenForKeys() {
  addEventListener("keydown", (event) => {
    // A password manager's filling in of a form is a keydown with no key.
    if (!event.key || document.querySelector("dialog[open]")) return;
    const { key, code, altKey, ctrlKey, metaKey } = event;
    const typing = event.target.closest("input, textarea, select, [role=menu]");
    // With a layout that is not Latin, the key's place stands for the letter.
    const isK = key === "k" || (code === "KeyK" && key > "\x7f");
    if ((ctrlKey || metaKey) && isK) jump();
    else if (altKey && (key === "ArrowUp" || key === "ArrowDown")) stepChat(key === "ArrowUp" ? -1 : 1);
    else {
      // Typing anywhere in a chat writes its next message.
      const letter = key.length === 1 && key !== " " && !ctrlKey && !metaKey && !altKey;
      if (letter && !typing && here().screen === "chat")
        document.querySelector(".composer textarea")?.focus();
      return;
    }
    event.preventDefault();
  });
}
