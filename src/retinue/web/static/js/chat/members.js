// A room's members, each with why it speaks or is silent.

import { avatar, avatarVersion } from "../app/faces.js";
import { chatLink, titleOf, traceLink } from "../app/parties.js";
import { go } from "../app/router.js";
import { post, url } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { label } from "../lib/format.js";
import { menu } from "../lib/popups.js";
import { action, pill } from "../lib/widgets.js";
import { send } from "./outbox.js";

const WORDS = { running: "Working", waiting: "Needs you" };

function memberItem(room, { name, state, detail, turn }, mention) {
  const choices = (event) =>
    menu(event, [
      ["edit", state === "held" ? "Address, to release" : "Mention", () => mention(`@${name} `)],
      state !== "held" && ["stop", "Hold", () => send(room.id, `stop @${name}`)],
      turn && ["trace", "Trace", () => go(traceLink(turn))],
      ["bot", "Open its Bot Chat", () => go(chatLink(name))],
    ]);
  // Before the first message nobody has been left out.
  const standing = (room.request || state !== "not_addressed") && pill(state, WORDS[state] ?? label(state));
  const draw = () =>
    h(
      "button.member",
      { title: detail, onclick: choices },
      avatar(name, "tiny"),
      h("b", titleOf(name)),
      standing,
    );
  return {
    key: `member/${name}`,
    version: [titleOf(name), avatarVersion(name), state, detail, turn, !standing],
    draw,
  };
}

export function memberItems(room, mention) {
  const draw = () => action("Continue", () => post(url`/rooms/${room.id}/continue`), "quiet");
  return [
    room.members.map((member) => memberItem(room, member, mention)),
    room.members.some(({ state }) => state === "capped") && { key: "continue", draw },
  ];
}
