// An inbox item with its actions. The same card shows in its chat and in the inbox.

import { titleOf } from "../app/parties.js";
import { post, url } from "../lib/api.js";
import { h, newId } from "../lib/dom.js";
import { gist, label } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { menu } from "../lib/popups.js";
import { action, iconButton, prose } from "../lib/widgets.js";

const SYMBOLS = { approval: "shield", question: "question", mention: "room" };
const WIDER = { session: "Allow such commands in this session", always: "Always allow such commands" };

const LOCKED = 423;

/** Another machine takes a yes only once its owner's password has been given. */
async function answerWith(item, path, body) {
  try {
    await post(path, body);
  } catch (error) {
    if (error.status !== LOCKED) throw error;
    if (await (await import("../forms/unlock.js")).unlock(item.data.machine)) await post(path, body);
  }
}

export const act = (item, name, answers) =>
  answerWith(item, url`/inbox/${item.id}`, { action: name, answers });

const headline = ({ title, bot }) =>
  title
    .split(" ")
    .map((word) => (word === bot ? titleOf(bot) : word))
    .join(" ");

function actions(item) {
  const offered = item.actions.filter((name) => name !== "answer");
  const main = (name) => name === item.actions[0] && name !== "dismiss";
  // By the second click of a double one, the next card may have moved under the pointer.
  const once = (name) => (event) => event.detail < 2 && act(item, name);
  return offered.map((name) => action(label(name), once(name), main(name) ? "primary" : "plain"));
}

/** Characters that would hide or reorder part of a command are spelled out. */
const exact = (command) =>
  command.replace(/[^\P{C}\n\t]/gu, (letter) => `\\u{${letter.codePointAt(0).toString(16)}}`);

function approval(item) {
  const wider = (item.data.choices ?? []).filter((choice) => WIDER[choice]);
  const allow = (choice) => [
    "check",
    WIDER[choice],
    () => answerWith(item, url`/asks/${item.data.ask}`, { choice }),
  ];
  return [
    h("pre.command", { tabindex: 0 }, exact(item.data.command)),
    item.data.description && h("p.note", `Why it asks: ${item.data.description}`),
    h(
      "div.buttons",
      actions(item),
      wider.length && iconButton("more", "More ways to allow it", (event) => menu(event, wider.map(allow))),
    ),
  ];
}

function questions(item) {
  const asked = item.data.questions;
  const answer = () => act(item, "answer", Object.fromEntries(new FormData(form)));
  function field({ id, question, choices }) {
    const input = h("input", {
      id: newId(),
      name: id,
      required: true,
      autocomplete: "off",
      placeholder: choices.length ? "Or type another answer" : "Your answer",
    });
    // With one question, a tap on a choice is the answer.
    const choose = (choice) => action(choice, () => ((input.value = choice), asked.length === 1 && answer()));
    return h(
      "div.field",
      h("label.plain", { for: input.id, dir: "auto" }, question),
      choices.length && h("div.buttons", choices.map(choose)),
      input,
    );
  }
  const form = h(
    "form",
    { onsubmit: (event) => (event.preventDefault(), answer()) },
    asked.map(field),
    h("div.buttons", h("button.button.primary", "Answer"), actions(item)),
  );
  return form;
}

function body(item) {
  if (item.data.command) return approval(item);
  if (item.data.questions) return questions(item);
  const text = item.kind === "mention" ? gist(item.text) : prose(item.text);
  return [h("p.clamped", { dir: "auto" }, text), h("div.buttons", actions(item))];
}

/** In a room the message itself is just above, so a call for the person needs no more than a line. */
export const callLine = (item) =>
  h(
    "div.notice",
    h("span", `${titleOf(item.bot)} is calling you. Answer below.`),
    action("Dismiss", () => act(item, "dismiss"), "quiet"),
  );

export function card(item, ...more) {
  const id = newId();
  return h(
    "div.card.ask",
    { role: "group", "aria-labelledby": id },
    h("div.card-title", icon(SYMBOLS[item.kind] ?? "alert"), h("b", { id }, headline(item)), more),
    body(item),
  );
}
