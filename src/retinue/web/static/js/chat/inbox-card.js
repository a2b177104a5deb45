// Shows an inbox item with its actions. The same card shows in its chat and in the inbox.

import { titleOf } from "../app/contacts.js";
import { state } from "../app/state.js";
import { ApiError, api } from "../lib/api.js";
import { h, newId } from "../lib/dom.js";
import { excerpt, humanize, revealHidden } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { menu } from "../lib/popups.js";
import { readStored, writeStored } from "../lib/storage.js";
import { iconButton, textButton, withInlineCode } from "../lib/widgets.js";

/** @import { Child } from "../lib/dom.js" */
/** @import { IconName } from "../lib/icons.js" */
/** @import { MenuChoice } from "../lib/popups.js" */
/** @import { InboxItem, Question } from "../types.js" */

/** @type {Partial<Record<string, IconName>>} */
const SYMBOLS = { approval: "shield", question: "question", mention: "room" };
/** @type {Record<string, string>} */
const LASTING_APPROVALS = {
  session: "Allow such commands in this session",
  always: "Always allow such commands",
};

const LOCKED = 423;

/**
 * Sends an answer. If another machine wants its owner's password first, it asks for that and sends again.
 * @param {InboxItem} item
 * @param {() => Promise<unknown>} answer
 */
async function withUnlock({ data: { machine } }, answer) {
  try {
    await answer();
  } catch (error) {
    if (!(machine && error instanceof ApiError && error.status === LOCKED)) throw error;
    if (await (await import("../forms/machine.js")).unlockMachine(machine)) await answer();
  }
}

/**
 * Carries out one of an item's actions.
 * @param {InboxItem} item
 * @param {string} name
 * @param {Record<string, string>} [answers] For an item with questions, by their ids.
 */
export async function actOnItem(item, name, answers) {
  await withUnlock(item, () => api("POST /inbox/{id}", { id: item.id, body: { action: name, answers } }));
  writeStored(`form/answer/${item.id}`, null);
}

/**
 * Finds the questions that hold up a bot's chat, and gives a function that answers them all with one text.
 * @param {string} chat
 */
export function waitingAnswer(chat) {
  const item = [...state.inbox.values()].find((one) => one.chat === chat && one.kind === "question");
  if (!item?.turn || state.bots.get(item.bot)?.activity !== "waiting" || state.rooms.has(chat)) return null;
  const ids = item.data.questions?.map(({ id }) => id) ?? [];
  /** @param {string} text */
  return (text) => actOnItem(item, "answer", Object.fromEntries(ids.map((id) => [id, text])));
}

/**
 * Gives an item's title, with the bot's title in place of its name.
 * @param {InboxItem} item
 */
const headline = ({ title, bot }) =>
  title
    .split(" ")
    .map((word) => (word === bot ? titleOf(bot) : word))
    .join(" ");

/**
 * Makes a button for each of an item's actions, except Answer, which its form has.
 * @param {InboxItem} item
 */
function actionButtons(item) {
  const offered = item.actions.filter((name) => name !== "answer");
  return offered.map((name) => {
    const isMain = name === item.actions[0] && name !== "dismiss";
    // By the second click of a double one, the next card may have moved under the pointer.
    return textButton(
      name === "stop" ? "Stop the request" : humanize(name),
      (event) => event.detail < 2 && actOnItem(item, name),
      isMain ? "primary" : "plain",
    );
  });
}

/**
 * Shows a command that waits for approval, and the ways to answer.
 * @param {InboxItem} item
 */
function approvalBody(item) {
  const { ask = "", command = "", choices = [] } = item.data;
  /** @type {MenuChoice[]} */
  const lasting = choices
    .filter((choice) => LASTING_APPROVALS[choice])
    .map((choice) => [
      "check",
      LASTING_APPROVALS[choice],
      () => withUnlock(item, () => api("POST /asks/{id}", { id: ask, body: { choice } })),
    ]);
  return [
    h("pre.command", { tabindex: 0 }, revealHidden(command)),
    item.data.description && h("p.note", `Why it asks: ${item.data.description}`),
    h(
      "div.buttons",
      actionButtons(item),
      lasting.length && iconButton("more", "More ways to allow it", (event) => menu(event, lasting)),
    ),
  ];
}

/**
 * Shows a bot's questions as a form.
 * @param {InboxItem} item
 * @param {Question[]} asked
 * @returns {HTMLFormElement}
 */
function questionForm(item, asked) {
  /** @returns {Record<string, string>} */
  const typed = () => Object.fromEntries([...new FormData(form)].map(([id, text]) => [id, String(text)]));
  const answer = () => actOnItem(item, "answer", typed());
  /** @param {Question} question */
  function questionField({ id, question, choices }) {
    const input = h("input", {
      id: newId(),
      name: id,
      value: readStored(`form/answer/${item.id}`)?.[id],
      required: true,
      autocomplete: "off",
      placeholder: choices.length ? "Or type another answer" : "Your answer",
    });
    // With one question, a tap on a choice is the answer.
    const buttons = choices.map((choice) =>
      textButton(choice, () => {
        input.value = choice;
        return asked.length === 1 && answer();
      }),
    );
    return h(
      "div.field",
      h("label.plain", { for: input.id, dir: "auto" }, question),
      choices.length && h("div.buttons", buttons),
      input,
    );
  }
  const form = h(
    "form",
    {
      oninput: () => writeStored(`form/answer/${item.id}`, typed()),
      onsubmit: (event) => {
        event.preventDefault();
        return answer();
      },
    },
    asked.map(questionField),
    h("div.buttons", h("button.button.primary", "Answer"), actionButtons(item)),
  );
  return form;
}

/**
 * Shows what an item asks, and its buttons.
 * @param {InboxItem} item
 */
function cardBody(item) {
  if (item.data.command) return approvalBody(item);
  if (item.data.questions) return questionForm(item, item.data.questions);
  const text = item.kind === "mention" ? excerpt(item.text) : withInlineCode(item.text);
  return [h("p.clamped", { dir: "auto" }, text), h("div.buttons", actionButtons(item))];
}

/**
 * Shows a bot's call for the person as one line, since in a room the message itself is just above.
 * @param {InboxItem} item
 */
export const mentionNotice = (item) =>
  h(
    "div.notice",
    h("span", `${titleOf(item.bot)} is calling you. Answer below.`),
    textButton("Dismiss", () => actOnItem(item, "dismiss"), "quiet"),
  );

/**
 * Shows an inbox item.
 * @param {InboxItem} item
 * @param {Child[]} more It goes beside the title.
 */
export function inboxCard(item, ...more) {
  const id = newId();
  return h(
    "div.card.ask",
    { role: "group", "aria-labelledby": id },
    h("div.card-title", icon(SYMBOLS[item.kind] ?? "alert"), h("b", { id }, headline(item)), more),
    cardBody(item),
  );
}
