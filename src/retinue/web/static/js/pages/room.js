// A new room, and a room's settings.

import { avatar } from "../app/avatars.js";
import { allContacts, filterByName, isRoom, titleOf } from "../app/contacts.js";
import { chatLink, redirect } from "../app/navigation.js";
import { state, until } from "../app/state.js";
import { field, filterInput, form, input, numberInput, numberValue } from "../forms/fields.js";
import { pictureChooser } from "../forms/picture.js";
import { api } from "../lib/api.js";
import { fill, h, isTouch } from "../lib/dom.js";
import { syncLazyList } from "../lib/lists.js";
import { emptyState, pageLayout, textButton } from "../lib/widgets.js";
import { confirmDelete } from "../roster/actions.js";

/** @import { Contact } from "../app/contacts.js" */
/** @import { ScreenContext } from "../app/navigation.js" */

const FILTER_THRESHOLD = 8;

/**
 * Shows a checkbox for each bot.
 * @param {Contact[]} bots
 * @param {Set<string>} chosen It is kept in the order of choosing, which is the order of speaking.
 * @param {Set<string>} touched It gets each bot whose checkbox is clicked.
 */
function memberChooser(bots, chosen, touched) {
  const list = h("div.switches");
  const membersFirst = bots.toSorted((a, b) => Number(chosen.has(b.id)) - Number(chosen.has(a.id)));
  /** @param {Contact} bot */
  function row({ id, description }) {
    const checkbox = h("input", { type: "checkbox", checked: chosen.has(id) });
    checkbox.addEventListener("change", () => {
      touched.add(id);
      if (checkbox.checked) chosen.add(id);
      else chosen.delete(id);
    });
    return h("label.choice", checkbox, avatar(id, "small"), h("b", titleOf(id)), h("span.note", description));
  }
  /** @param {string} typed */
  const filter = (typed) =>
    syncLazyList(
      list,
      filterByName(membersFirst, typed).map((bot) => ({ key: bot.id, draw: () => row(bot) })),
    );
  filter("");
  return h(
    "fieldset.field",
    h("legend", "Members"),
    bots.length > FILTER_THRESHOLD && filterInput("the bots", filter),
    list,
    h("small", "Two to six bots. They speak in the order in which you choose them."),
  );
}

/**
 * Shows the settings of the room in the address, or the form for a new one.
 * @param {HTMLElement} main
 * @param {ScreenContext} context
 */
export function show(main, { id, signal }) {
  const room = state.rooms.get(id);
  const content = pageLayout(main, room ? `${room.name}: settings` : "New room", {
    back: room ? chatLink(id) : "#/",
  });
  const bots = allContacts().filter((one) => !isRoom(one.id));
  if (id && !room)
    return fill(
      content,
      emptyState(
        "room",
        "There is no such room",
        "It may have been disbanded. Choose another from the roster.",
      ),
    );
  if (!room && bots.length < 2)
    return fill(
      content,
      emptyState(
        "room",
        "A room needs two bots",
        "Make another first.",
        h("a.button.primary", { href: "#/bot" }, "New Agent"),
      ),
    );
  const chosen = new Set(room?.members.map(({ name }) => name));
  /** @type {Set<string>} */
  const touched = new Set();
  const name = input({ required: true, maxlength: 100, placeholder: "Launch plan", value: room?.name });
  const [rounds, messages] = [
    numberInput(room?.max_rounds ?? 3, { max: 20 }),
    numberInput(room?.max_messages ?? 10, { max: 100 }),
  ];

  async function run() {
    const entered = {
      name: name.value,
      max_rounds: numberValue(rounds),
      max_messages: numberValue(messages),
    };
    const changed = Object.entries(entered).filter(([key, value]) => value !== Reflect.get(room ?? {}, key));
    const body = Object.fromEntries(changed);
    const moves = { remove: [...touched], add: [...chosen].filter((bot) => touched.has(bot)) };
    const saved = await (room
      ? api("PATCH /rooms/{id}", { id, body: { ...body, ...moves } })
      : api("POST /rooms", { body: { ...body, members: [...chosen] } }));
    await until(() => state.rooms.has(saved.id));
    if (!signal.aborted) redirect(chatLink(saved.id));
  }

  fill(
    content,
    h(
      "div.card",
      room && pictureChooser(id, signal),
      form(
        { submit: room ? "Save" : "Create", run },
        field("Name", name),
        memberChooser(bots, chosen, touched),
        h(
          "div.columns",
          field("Rounds", rounds, "At most, for each message of yours."),
          field("Bot messages", messages, "At most, for each message of yours."),
        ),
      ),
    ),
    room &&
      h(
        "div.buttons",
        textButton("Disband this room…", () => confirmDelete(id), "danger-quiet"),
      ),
  );
  if (!room && !isTouch()) name.focus();
}
