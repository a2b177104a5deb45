// A new room, and a room's settings.

import { avatar } from "../app/faces.js";
import { chatLink, isRoom, matching, parties, party, titleOf } from "../app/parties.js";
import { replace } from "../app/router.js";
import { state, until } from "../app/state.js";
import { field, filterInput, form, input, numberIn, numberInput } from "../forms/fields.js";
import { pictureChooser } from "../forms/picture.js";
import { patch, post, url } from "../lib/api.js";
import { fill, h, isTouch } from "../lib/dom.js";
import { syncLong } from "../lib/lists.js";
import { action, empty, page } from "../lib/widgets.js";
import { destroy } from "../roster/actions.js";

const FEW = 8;

/** `chosen` is kept in the order of choosing, which is the order of speaking. */
function memberChooser(bots, chosen) {
  const list = h("div.switches");
  const membersFirst = bots.toSorted((a, b) => chosen.has(b.id) - chosen.has(a.id));
  function row({ id, description }) {
    const onchange = ({ target }) => (target.checked ? chosen.add(id) : chosen.delete(id));
    return h(
      "label.choice",
      h("input", { type: "checkbox", checked: chosen.has(id), onchange }),
      avatar(id, "small"),
      h("b", titleOf(id)),
      h("span.note", description),
    );
  }
  const filter = (typed) =>
    syncLong(
      list,
      matching(membersFirst, typed).map((bot) => ({ key: bot.id, draw: () => row(bot) })),
    );
  filter("");
  return h(
    "fieldset.field",
    h("legend", "Members"),
    bots.length > FEW && filterInput("the bots", filter),
    list,
    h("small", "Two to six bots. They speak in the order in which you choose them."),
  );
}

export function show(main, { id, signal }) {
  const room = state.rooms.get(id);
  const content = page(main, room ? `${room.name}: settings` : "New room", {
    back: room ? chatLink(id) : "#/",
  });
  const bots = parties().filter((one) => !isRoom(one.id));
  if (id && !room)
    return fill(
      content,
      empty("room", "There is no such room", "It may have been disbanded. Choose another from the roster."),
    );
  if (bots.length < 2)
    return fill(
      content,
      empty(
        "room",
        "A room needs two bots",
        "Make another first.",
        h("a.button.primary", { href: "#/bot" }, "New Agent"),
      ),
    );
  const chosen = new Set(room?.members.map(({ name }) => name));
  const name = input({ required: true, maxlength: 100, placeholder: "Launch plan", value: room?.name });
  const [rounds, messages] = [
    numberInput(room?.max_rounds ?? 3, { max: 20 }),
    numberInput(room?.max_messages ?? 10, { max: 100 }),
  ];

  async function run() {
    const body = {
      name: name.value,
      members: [...chosen],
      max_rounds: numberIn(rounds),
      max_messages: numberIn(messages),
    };
    const saved = await (room ? patch(url`/rooms/${id}`, body) : post("/rooms", body));
    await until(() => state.rooms.has(saved.id));
    if (!signal.aborted) replace(chatLink(saved.id));
  }

  fill(
    content,
    h(
      "div.card",
      room && pictureChooser(id, signal),
      form(
        { submit: room ? "Save" : "Create", run },
        field("Name", name),
        memberChooser(bots, chosen),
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
        action("Disband this room…", () => destroy(party(id)), "danger-quiet"),
      ),
  );
  if (!room && !isTouch()) name.focus();
}
