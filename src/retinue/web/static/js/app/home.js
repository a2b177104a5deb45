// The screen with no chat chosen. On a phone the roster takes its place.

import { fill, h, isNarrow } from "../lib/dom.js";
import { recall } from "../lib/kept.js";
import { empty } from "../lib/widgets.js";
import { MAIN, chatLink, parties, party } from "./parties.js";
import { replace } from "./router.js";
import { state } from "./state.js";

let arriving = true;

export function show(main) {
  const first = arriving;
  arriving = false;
  if (first && !state.bots.get(MAIN).model) return replace("#/connect");
  const recent = party(recall("last-chat", "")) ?? parties().find(({ last, hidden }) => last && !hidden);
  if (first && recent && !isNarrow()) return replace(chatLink(recent.id));
  const text =
    "Choose a chat, or make a bot. Each has its own memory, skills and routines, and can ask the others for help.";
  fill(
    main,
    h("h1.unseen", "Retinue"),
    empty("bot", "Your team of bots", text, h("a.button.primary", { href: "#/bot" }, "New Agent")),
  );
}
