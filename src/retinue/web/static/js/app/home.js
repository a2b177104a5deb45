// The screen with no chat chosen. On a phone the roster takes its place.

import { fill, h, isNarrow } from "../lib/dom.js";
import { readStored } from "../lib/storage.js";
import { emptyState } from "../lib/widgets.js";
import { allContacts, findContact, MAIN_BOT } from "./contacts.js";
import { chatLink, redirect } from "./navigation.js";
import { state } from "./state.js";

let arriving = true;

/**
 * Shows the welcome. On arrival it goes on to the last chat, or to connecting a model if there is none.
 * @param {HTMLElement} main
 */
export function show(main) {
  const first = arriving;
  arriving = false;
  if (first && !state.bots.get(MAIN_BOT)?.model) return redirect("#/connect");
  const recent =
    findContact(readStored("last-chat") ?? "") ?? allContacts().find(({ last, hidden }) => last && !hidden);
  if (first && recent && !isNarrow()) return redirect(chatLink(recent.id));
  const text =
    "Choose a chat, or make a bot. Each has its own memory, skills and routines, and can ask the others for help.";
  fill(
    main,
    h("h1.unseen", "Retinue"),
    emptyState(
      "bot",
      "Your team of bots",
      text,
      h("a.button.primary", { href: "#/bot" }, "New Agent"),
      h("a.button.plain", { href: "#/teams" }, "Add a team"),
    ),
  );
}
